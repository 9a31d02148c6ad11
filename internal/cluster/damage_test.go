package cluster_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestADamagedSummaryDoesNotKeepAScheduleFromOtherLineages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install(strings.Replace(notes, `lineage = "clock"`, `lineage = "acme:*"`, 1))
	rt := w.open(1)[0]
	for _, name := range []string{"acme:damaged", "acme:whole"} {
		_, err := rt.Append(t.Context(), name, tarski.Observation{Kind: "note", Payload: map[string]string{"text": "a"}})
		must(t, err)
	}
	pgtest.Exec(t, w.database, "UPDATE tarski.lineages SET time = 1 WHERE name = 'acme:damaged'")
	w.pass(time.Hour, rt)
	if log := w.http(rt, admin, http.StatusOK, "GET", "/v1/lineages/acme:whole/log", ""); !strings.Contains(log, `"kind":"hour"`) {
		t.Errorf("after an hour: %s", log)
	}
}
