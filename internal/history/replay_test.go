package history_test

import (
	"bytes"
	"context"
	"iter"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// forge stores a well-chained copy of main with its records changed.
func (s *shop) forge(name string, change func([]*record.Record) []*record.Record) {
	var records []*record.Record
	for f, err := range s.store.Frames(s.ctx, must(s.store.Lineage(s.ctx, "main")), 0) {
		s.check(err)
		for r, err := range record.Decode(f.Data, f.First) {
			s.check(err)
			records = append(records, r)
		}
	}
	records[0].Origin = "main"
	records = change(records)
	var data bytes.Buffer
	for _, r := range records {
		r.Encode(&data)
	}
	s.check(s.store.Append(s.ctx, []journal.Write{{Lineage: name, Frame: journal.Seal(name, journal.Tip{}, uint64(len(records)), data.Bytes())}}))
}

func TestReplayCatchesAWellChainedLogThatTheRulesDidNotWrite(t *testing.T) {
	type log = []*record.Record
	s := newShop(t)
	s.ask("main", "a", 5)
	s.ask("main", "b", 6)
	forgeries := map[string]struct {
		head   uint64
		code   string
		change func(log) log
	}{
		"main":      {5, "", nil},
		"faithful":  {5, "", func(l log) log { return l }},
		"amount":    {5, "replay.diverged", func(l log) log { l[4].Admission.Row[1] = value.Int(600); return l }},
		"request":   {3, "replay.diverged", func(l log) log { l[2].Admission.Request.Input = l[4].Admission.Request.Input; return l }},
		"unfounded": {3, "replay.diverged", func(l log) log { l[1].Payload = asked("a", 0).Payload; return l }},
		"withheld":  {5, "replay.diverged", func(l log) log { return l[:4] }},
		"program":   {1, "store.corrupt", func(l log) log { l[0].Note.Program = "0"; return l }},
		"headless":  {1, "store.corrupt", func(l log) log { return l[1:] }},
		"payload":   {2, "store.corrupt", func(l log) log { l[1].Payload = []byte(`{"order":"\`); return l }},
	}
	for name, f := range forgeries {
		if f.change != nil {
			s.forge(name, f.change)
		}
	}
	results := must(s.Replay(s.ctx, ""))
	if len(results) != len(forgeries) {
		t.Fatal(results)
	}
	for _, got := range results {
		if want := forgeries[got.Lineage]; got.Head != want.head || got.Code != want.code || got.OK != (want.code == "") {
			t.Errorf("%+v", got)
		}
	}
	_, err := s.Import(s.ctx, "copy", bytes.NewReader(s.export("amount")))
	s.refused(err, "lineage.import.invalid")
	_, err = s.Replay(s.ctx, "absent")
	s.refused(err, "lineage.not_found")
}

// rotten changes a byte of lineage "a" as it is read.
type rotten struct{ journal.Store }

func (r rotten) Frames(ctx context.Context, s journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for f, err := range r.Store.Frames(ctx, s, after) {
			if s.Name == "a" {
				f.Data = bytes.Replace(f.Data, []byte(`"cents":-2`), []byte(`"cents":-3`), 1)
			}
			if !yield(f, err) {
				return
			}
		}
	}
}

func TestReplayNamesDamageAndGoesOn(t *testing.T) {
	s := newShop(t)
	s.ask("a", "x", -1)
	head := s.ask("a", "y", -2)
	s.ask("b", "x", 1)
	var got []history.Replayed
	for result, err := range history.New(rotten{s.store}, lineage.Prepare(must(app.Load(nil)))).Replay(s.ctx, "") {
		s.check(err)
		got = append(got, result)
	}
	if len(got) != 2 || got[0].Code != "store.corrupt" || got[0].Head != head || !got[1].OK || got[1].Admissions != 1 {
		t.Errorf("%+v", got)
	}
}
