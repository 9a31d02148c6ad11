package timer_test

import (
	"math"
	"testing"

	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

func TestDue(t *testing.T) {
	const now, refused = 1000, 0
	for _, c := range []struct {
		column string
		v      value.Value
		want   int64
	}{
		{"at", value.Int(5000), 5000},
		{"at", value.Int(0), 1},
		{"at", value.Int(math.MaxInt64), refused},
		{"at", value.Text("1970-01-01T01:00:02+01:00"), 2000},
		{"at", value.Text("1970-01-01 00:00:02.0001z"), 2001},
		{"at", value.Text("2030-01-01T09:00:00"), refused},
		{"at", value.Text("01/02/2030"), refused},
		{"after", value.Text("90d"), now + 90*86_400_000},
		{"after", value.Text("soon"), refused},
		{"after", value.Int(250), now + 250},
		{"after", value.Int(-1), refused},
		{"after", value.Int(math.MaxInt64), refused},
	} {
		binder, err := timer.Bind([]value.Column{{Name: "order"}, {Name: c.column, Type: c.v.Type()}})
		if err != nil {
			t.Fatal(err)
		}
		r, err := binder.Freeze(effect.Args{Row: value.Row{value.Text("A"), c.v}, Time: now})
		if r.Due != c.want || (diag.Code(err) == "timer.time.invalid") != (c.want == refused) {
			t.Errorf("%s = %s: due %d, %v", c.column, c.v, r.Due, err)
		}
		if err == nil && (r.Tool != timer.Name || r.Safety != effect.Safety{Read: true, Repeatable: true}) {
			t.Errorf("%+v", r)
		}
	}
}

func TestBindNeedsOneTimeColumn(t *testing.T) {
	for _, columns := range [][]value.Column{nil, {{Name: "at"}, {Name: "after"}}, {{Name: "at", Type: value.TypeFloat}}} {
		if _, err := timer.Bind(columns); diag.Code(err) != "timer.column.invalid" {
			t.Errorf("%v: %v", columns, err)
		}
	}
}
