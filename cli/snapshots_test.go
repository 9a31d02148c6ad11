package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestOnPostgreSQLASnapshotIsTakenCheckedAndGoesWithItsLineage(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.env["TARSKI_STORE"] = pgtest.URL(t)
	var lines strings.Builder
	for n := range history.ShortLog {
		fmt.Fprintf(&lines, `{"kind":"seen","id":"%d"}`+"\n", n)
	}
	s.want(t, 0, lines.String(), "append", "-")
	wantText(t, s.want(t, 0, `{"kind":"seen","id":"7"}`, "append", "-", "--json"), `"head":9,"duplicate":true`)
	wantText(t, s.want(t, 0, "", "replay", "--json"), fmt.Sprintf(`"snapshot":%d`, history.ShortLog+1))
	wantText(t, s.want(t, 0, "", "snapshots", "drop"), "dropped 1 snapshot")
	s.want(t, 0, `{"kind":"seen"}`, "append", "-")
	wantText(t, s.want(t, 0, "", "replay", "--json"), fmt.Sprintf(`"snapshot":%d`, history.ShortLog+2))
	s.want(t, 0, "", "lineage", "delete", "main")
	wantText(t, s.want(t, 0, "", "snapshots", "drop"), "dropped 0 snapshots")
}
