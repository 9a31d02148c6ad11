package mcp_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"
)

func (d desk) head() uint64 { return d.call("waiting", `{}`).Get("head").Uint() }

func (d desk) approve(order, cents int, head uint64) gjson.Result {
	return d.call("approve", fmt.Sprintf(`{"row": {"order": %d, "cents": %d}, "head": %d}`, order, cents, head))
}

func TestAnApprovalCountsOnlyIfItsRowHasHeldSinceItsHead(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		t.Run(fmt.Sprint("restarted=", restarted), func(t *testing.T) {
			d := openDesk(t)
			for order := range 3 {
				d.request(order, 10)
			}
			seen := d.head()
			d.request(1, 20)
			d.request(2, 20)
			d.request(2, 10)
			d.request(3, 10)
			d.request(0, 10)
			if restarted {
				must(t, d.rt.Close())
				d = d.open()
			}
			for why, answer := range map[string]gjson.Result{
				"changed": d.approve(1, 10, seen), "not yet as it is": d.approve(1, 20, seen), "changed and changed back": d.approve(2, 10, seen),
				"not yet there": d.approve(3, 10, seen), "never there": d.approve(4, 10, seen), "before the first head": d.approve(0, 10, 0),
			} {
				if answer.Get("code").Str != "approval.stale" {
					t.Errorf("a row that was %s: %s", why, answer.Raw)
				}
			}
			has(t, d.approve(0, 10, 1<<40), "code", `"approval.head.invalid"`)
			has(t, d.approve(0, 10, seen), "code", "")
			has(t, d.approve(2, 10, d.head()), "code", "")
			has(t, d.call("waiting", `{}`), "rows.#.order", "[1,3]")
			if got := d.count("main", "approved"); got != 2 {
				t.Errorf("%d approvals were recorded", got)
			}
		})
	}
}

func TestOfRivalApprovalsOneCounts(t *testing.T) {
	d := openDesk(t)
	d.request(1, 10)
	seen := d.head()
	var rivals sync.WaitGroup
	for range 16 {
		rivals.Go(func() { d.approve(1, 10, seen) })
	}
	rivals.Wait()
	if got := d.count("main", "approved"); got != 1 {
		t.Errorf("%d approvals were recorded", got)
	}
}

func TestAnApprovalIsRepeatedByItsKeyAndCheckedOnEverySurface(t *testing.T) {
	d := openDesk(t)
	d.request(1, 10)
	input := fmt.Sprintf(`"row": {"order": "1", "cents": 10}, "head": %d`, d.head())
	first := d.call("approve", `{"idempotency_key": "k", `+input+`}`)
	has(t, first, "code", "")
	has(t, d.call("approve", `{"idempotency_key": "k", `+input+`}`), "@this", first.Raw)
	_, again := d.http(http.MethodPost, "/v1/tools/approve/call", nil, `{"input": {`+input+`}}`)
	has(t, again, "code", `"approval.stale"`)
	for _, bad := range []string{`{"row": {"order": 1, "cents": 10}}`, `{"row": {"order": 1}, "head": 2}`, `{"row": {"order": "one", "cents": 10}, "head": 2}`, `{"row": {"order": "", "cents": 10}, "head": 2}`} {
		has(t, d.call("approve", bad), "code", `"tool.input.invalid"`)
	}
}

func TestAClassifiedValueIsMaskedUnlessRevealedAndStaysSoOnceApproved(t *testing.T) {
	files := maps.Clone(deskApp)
	files["tarski.toml"] = &fstest.MapFile{Data: bytes.Replace(files["tarski.toml"].Data, []byte(`key = ["order"]`), []byte(`internal = ["cents"]`), 1)}
	d := openApp(t, files)
	d.request(1, 7654321)
	has(t, d.call("waiting", `{}`), "rows.0.cents", `"[masked]"`)
	has(t, d.listed("waiting"), "name", `"waiting"`, "outputSchema", "")

	revealed := d
	revealed.reveal = true
	has(t, revealed.call("waiting", `{}`), "rows.0.cents", "7654321")
	has(t, revealed.listed("waiting"), "outputSchema.type", `"object"`)
	has(t, revealed.with(admin, "?principal=clerk").ask("tools/list", "", ""), "code", `"auth.denied"`)
	has(t, revealed.approve(1, 7654321, d.head()), "code", "")

	d.call("charge", `{"id": 1, "idempotency_key": "k"}`)
	has(t, d.call("charge", `{"id": 2, "idempotency_key": "k"}`), "code", `"tool.key.conflict"`)

	_, log := d.http(http.MethodGet, "/v1/lineages/main/log", nil, "")
	has(t, log, `records.#(kind=="approved").payload.row`, `{"order":1,"cents":"[masked]"}`)
	for _, shown := range []gjson.Result{log, d.call("tarski_facts", `{"relation": "requested"}`), d.call("tarski_why", `{"subject": "requested(1, _)"}`),
		d.call("tarski_effect_status", fmt.Sprintf(`{"id": %s}`, d.call("tarski_facts", `{"relation": "effect.succeeded"}`).Get("rows.0.effect").Raw)),
	} {
		if strings.Contains(shown.Raw, "7654321") || !strings.Contains(shown.Raw, "[masked]") {
			t.Errorf("the value is not masked in %s", shown.Raw)
		}
	}
}
