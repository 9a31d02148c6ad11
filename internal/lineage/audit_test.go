package lineage_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// picture is all that can be seen of the lineage.
func (r *rig) picture() string {
	facts := map[string][]string{}
	for _, name := range r.Program().Program.Names() {
		facts[name] = r.facts(name)
	}
	return string(must(json.Marshal([]any{r.Head(), r.Summary(), r.Holds(), r.effects(), facts})))
}

// audit replays records, each under the program that was active.
func (r *rig) audit(records []*record.Record) error {
	var audit *lineage.Audit
	var before bytes.Buffer
	for _, rec := range records {
		if rec.Kind == record.KindActivated {
			if audit != nil {
				r.ok(audit.End())
			}
			l := lineage.New(r.programs[rec.Note.Program], r.name)
			r.ok(l.Load(record.Decode(before.Bytes(), 1)))
			audit = l.Audit()
		}
		if err := audit.Step(rec); err != nil {
			return err
		}
		rec.Encode(&before)
	}
	if audit == nil {
		return nil
	}
	return audit.End()
}

// replays checks that the log passes its audit and loads as the same lineage.
func (r *rig) replays() {
	r.t.Helper()
	r.ok(r.audit(r.records()))
	live := r.picture()
	r.ok(r.load(r.Program()))
	r.same(r.picture(), live)
}

func TestAnAuditFindsWhatTheRulesDidNotCallFor(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1), ask("a", 2))
	altered := r.records()
	altered[1].Payload = ask("a", 3).Payload
	r.fails(r.audit(altered), "replay.diverged")
	altered = r.records()
	altered[2].Admission.Request.Safety.Repeatable = true
	r.fails(r.audit(altered), "replay.diverged")
	r.fails(r.audit(r.records()[:2]), "replay.diverged")
	r.fails(r.audit(slices.Delete(r.records(), 3, 4)), "replay.diverged")
}
