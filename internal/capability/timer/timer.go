// Package timer owns the timer.schedule capability: it turns an intent into the time at which it
// is due. It reads no clock and waits for nothing.
package timer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

const (
	// Name is the capability's name, and that of its tool.
	Name = "timer.schedule"
	// ReceiptKind is the kind of the observation that a timer leaves when it fires.
	ReceiptKind = "timer.fired"

	// latest is the last millisecond of the year 9999, where RFC 3339 ends.
	latest = 253402300799999
)

type binder struct {
	column   int
	relative bool
}

// Bind returns the Binder for an intent with these columns, one of which is "at" or "after".
func Bind(columns []value.Column) (effect.Binder, error) {
	at := slices.IndexFunc(columns, func(c value.Column) bool { return c.Name == "at" })
	after := slices.IndexFunc(columns, func(c value.Column) bool { return c.Name == "after" })
	if (at < 0) == (after < 0) {
		return nil, diag.New("timer.column.invalid", `a timer's intent needs exactly one of the columns "at" and "after"`)
	}
	b := binder{column: max(at, after), relative: after >= 0}
	if c := columns[b.column]; c.Type != value.TypeInt && c.Type != value.TypeText {
		return nil, diag.New("timer.column.invalid", "the column %q is %s, and must be int (milliseconds) or text", c.Name, c.Type)
	}
	return b, nil
}

func (b binder) Freeze(args effect.Args) (effect.Request, error) {
	due, err := b.due(args.Row[b.column], args.Time)
	if err == nil && due > latest {
		err = errors.New("the timer would fire after the year 9999; times are in milliseconds")
	}
	if err != nil {
		return effect.Request{}, diag.New("timer.time.invalid", "%w", err)
	}
	due = max(due, 1) // 0 would mean "not a timer"
	return effect.Request{
		Tool:   Name,
		Due:    due,
		Input:  value.AppendObject(nil, []string{"at"}, value.Row{value.Int(due)}),
		Safety: effect.Safety{Read: true, Repeatable: true},
	}, nil
}

// due rounds up, so that a timer never fires early.
func (b binder) due(v value.Value, now int64) (int64, error) {
	const almost = time.Millisecond - 1
	switch {
	case v.Type() == value.TypeInt && !b.relative:
		return v.Int(), nil
	case v.Type() == value.TypeInt:
		if v.Int() < 0 {
			return 0, fmt.Errorf("after is %d, and may not be negative", v.Int())
		}
		return now + min(v.Int(), latest+1), nil
	case b.relative:
		d, err := value.ParseDuration(v.String())
		return time.UnixMilli(now).Add(d).Add(almost).UnixMilli(), err
	}
	// RFC 3339 allows lower case, and a space for the T.
	t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(v.String())), " ", "T", 1))
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a time with its zone, such as 2030-01-31T09:00:00Z", v.String())
	}
	return t.Add(almost).UnixMilli(), nil
}
