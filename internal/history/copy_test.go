package history_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
)

func (s *shop) export(name string) []byte {
	var file bytes.Buffer
	s.check(must(s.Export(s.ctx, name))(&file))
	return file.Bytes()
}

func (s *shop) log(name string) (entries []record.Entry) {
	for entry, err := range s.Log(s.ctx, name, 0) {
		s.check(err)
		entries = append(entries, entry)
	}
	return entries
}

// eventful has two programs, a constant intent, a backfill, a hold, and text that is not UTF-8.
func eventful(t *testing.T) *shop {
	s := newShop(t, "invariant", "rule intent.refund(\"fixed\", 1).\ninvariant")
	s.ask("main", "a", 0)
	s.ask("main", "\xe9\\u0000\\ud800", 0)
	s.ask("main", "lost", 5)
	s.ask("main", "big", 2000)
	s.work()
	s.deploy("cents > 0", "cents >= 0")
	s.ask("main", "c", 5)
	return s
}

func TestAForkAtAnyHeadReplaysCleanAndNeverSends(t *testing.T) {
	s := eventful(t)
	source := s.log("main")
	for at := range uint64(len(source)) + 1 {
		name := fmt.Sprint("fork-", at)
		s.effects(node.Selection{Lineage: name}) // leaves the name in memory, empty
		fork := must(s.Fork(s.ctx, "main", name, at))
		if fork.Head < at || !fork.Detached || !reflect.DeepEqual(s.log(name), source[:fork.Head]) {
			t.Fatalf("%+v", fork)
		}
		if head := s.ask(name, "what-if", 9); head <= fork.Head {
			t.Fatalf("appended at head %d of %+v", head, fork)
		}
		must(s.Fork(s.ctx, name, name+"-again", 0))
	}
	sent := s.sent.Load()
	if s.work(); s.sent.Load() != sent+1 {
		t.Errorf("%d were sent, and only main had one queued", s.sent.Load()-sent)
	}
	s.replaysClean()
	_, err := s.Fork(s.ctx, "main", "fork-1", 0)
	s.refused(err, "lineage.exists")
	_, err = s.Fork(s.ctx, "absent", "new", 0)
	s.refused(err, "lineage.not_found")
	if page := must(s.Lineages(s.ctx, "fork-1", "fork-1", 1)); page.Cursor != "fork-1-again" || len(page.Lineages) != 1 {
		t.Errorf("%+v", page)
	}
}

func TestAnAppendThatRacesAForkIsNeverLost(t *testing.T) {
	s := newShop(t)
	s.ask("main", "a", 5)
	for i := range 40 {
		name := fmt.Sprint("race-", i)
		var group sync.WaitGroup
		var forked, appended error
		group.Go(func() { _, forked = s.Fork(s.ctx, "main", name, 0) })
		group.Go(func() { _, appended = s.Append(s.ctx, name, "till", []lineage.Observation{asked("b", 6)}) })
		group.Wait()
		want := map[string]int{"": 5, "lineage.exists": 3}[diag.Code(forked)]
		if got := len(s.log(name)); appended != nil || got != want {
			t.Fatalf("fork: %v, append: %v, %d records", forked, appended, got)
		}
	}
	s.replaysClean()
}

func TestAnImportHasEveryRecordAndProgram(t *testing.T) {
	from := eventful(t)
	file := from.export("main")
	to := newShop(t, `"shop"`, `"another"`)
	to.ask("own", "a", 5)
	saved := "\uFEFF" + strings.ReplaceAll(string(file), "\n", "\r\n\r\n")
	if got := must(to.Import(to.ctx, "", strings.NewReader(saved))); got.Name != "main" || !got.Detached {
		t.Fatalf("%+v", got)
	}
	if !reflect.DeepEqual(to.log("main"), from.log("main")) {
		t.Error("the records differ")
	}
	// The store still opens under its own app, and under the next.
	to.deploy(`"shop"`, `"another"`, "> 1000", "> 2000")
	if to.work(); to.sent.Load() != 1 {
		t.Error(to.sent.Load())
	}
	to.replaysClean()
	id := from.effects(node.Selection{})[0].ID
	to.shows(must(to.Why(to.ctx, "main", id, 0)).String(), `intent.refund("fixed", 1)`, "sends nothing")

	must(from.Import(from.ctx, "back", bytes.NewReader(to.export("main"))))
	if !reflect.DeepEqual(from.log("back"), from.log("main")) {
		t.Error("the records differ after a second trip")
	}
}

func TestADamagedExportIsRefusedWithItsLine(t *testing.T) {
	from, to := eventful(t), newShop(t)
	from.ask("main", strings.Repeat("long", 70_000), -1) // ends a frame
	from.ask("main", "last", 1)
	lines := slices.Collect(strings.Lines(string(from.export("main"))))
	before := to.contents()
	refuse := func(line int, file ...string) {
		t.Helper()
		_, err := to.Import(to.ctx, "copy", strings.NewReader(strings.Join(file, "")))
		if to.refused(err, "lineage.import.invalid"); line > 0 && diag.From(err).Pos.Line != line {
			t.Errorf("want line %d: %v", line, err)
		}
	}
	for i, line := range lines {
		refuse(max(i, 1), lines[:i]...)
		refuse(i+1, append(lines[:i:i], line[:len(line)/2])...)
		refuse(0, slices.Delete(slices.Clone(lines), i, i+1)...)
		altered, at, with := slices.Clone(lines), max(len(line)-20, 3), "0"
		if line[at] == '0' {
			with = "1"
		}
		altered[i] = line[:at] + with + line[at+1:]
		refuse(i+1, altered...)
	}
	refuse(0, append([]string{strings.Replace(lines[0], "main", "mine", 1)}, lines[1:]...)...)
	refuse(len(lines)+1, append(lines, lines...)...)
	refuse(1, strings.Replace(lines[0], `"version":1`, `"version":2`, 1))
	if to.contents() != before {
		t.Error("a refused import wrote something")
	}
}
