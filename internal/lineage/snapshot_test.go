package lineage_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// taken is a snapshot, and how much of the log had been written by then.
type taken struct {
	program *lineage.Program
	state   []byte
	stored  int
}

func (r *rig) take() taken { return taken{r.Program(), r.Snapshot(), len(r.stored())} }

// loadFrom is load, from a snapshot and the records after it.
func (r *rig) loadFrom(snapshot taken) {
	l := must(lineage.FromSnapshot(snapshot.program, r.name, snapshot.state))
	r.ok(l.Load(record.Decode(r.stored()[snapshot.stored:], l.Head()+1)))
	r.Lineage = l
}

// outlook is picture, with what only a node or a workflow sees of a lineage that it has just loaded.
func (r *rig) outlook() string {
	seen := []any{r.Changed(nil), r.Class(), r.Name()}
	for _, e := range r.effects() {
		answer, _ := r.Answer(e.ID)
		seen = append(seen, answer, e.Real, r.Spans(e.ID))
	}
	for _, relation := range r.Program().Program.Relations {
		seen = append(seen, r.Masked(relation))
	}
	if run := r.Run(); run != nil {
		seen = append(seen, run)
		for _, c := range run.Commands {
			seen = append(seen, c.Effect != nil && c.Effect.HasInput([]byte(`{}`)))
		}
	}
	return r.picture() + string(must(json.Marshal(seen)))
}

var lookUp = &effect.Callable{
	Name: "look_up", Queue: &effect.QueuePolicy{Name: "tools"}, Retry: effect.RetryPolicy{MaxAttempts: 2},
	Freeze: func(in effect.Input) (effect.Request, error) {
		return effect.Request{Tool: "look_up", Input: in.JSON}, nil
	},
}

// stray gives both twins a command that does not come from an observation that rules read.
func (w twins) stray() {
	t, target := w.t, w.steady.Program().Target(lookUp)
	name, input := pick(t, "x", "y"), []byte(pick(t, `{}`, `{"a":1}`))
	failure := pick(t, nil, &effect.Failure{Code: "workflow.diverged", Message: "another step", Data: input})
	w.both(func(r *rig) { r.Resume(allRunning, r.now) })
	command := pick(t, "call", "deliver", "classify", "restore", "step", "step", "signal", "patch", "stall", "cancel", "finish")
	o, class := pick(t, ask("d", 1), unmappable), pick(t, classify.Internal, classify.Sensitive)
	w.both(func(r *rig) {
		switch run := r.Run(); {
		case command == "call":
			_, _ = r.Call(target, name, input, "ada", r.now) // refused if the key had another input
		case command == "deliver":
			must(r.Receive(lineage.Delivery{Observation: o, Mark: name}, nil, r.now))
		case command == "classify":
			r.Witness([]lineage.Observation{{Kind: "ask", Payload: o.Payload, Fields: classify.Fields{{Path: []string{"cents"}, Class: class}}}}, "", r.now)
		case command == "restore":
			restore := &lineage.Restore{ID: name, From: r.now.UnixMilli() - 5}
			if failure == nil {
				restore.Ended = &lineage.Ending{Actor: "ada"}
			}
			r.Heed(restore, r.now)
			r.Heed(nil, r.now)
		case run == nil:
			r.ok(r.StartRun("flow", input, &record.Parent{Lineage: "parent", Effect: name}, "ada", r.now))
		case run.Finished.Head != 0:
		case command == "step":
			must(r.Step(target, name, input, r.now))
		case command == "signal":
			_, _ = r.Signal(lineage.Observation{Kind: "go", ID: name, Payload: input}, "ada", r.now) // refused if the id had another payload
		case command == "patch":
			r.Patch(name, r.now)
		case command == "stall":
			r.StallRun(failure, r.now)
		case command == "cancel":
			r.ok(r.CancelRun(operator, r.now))
		default:
			r.FinishRun(input, failure, r.now)
		}
	})
}

func TestASnapshotAndTheRestOfTheLogGiveWhatTheWholeLogDoes(t *testing.T) {
	all := busyPrograms()
	rapid.Check(t, func(t *rapid.T) {
		w := newTwins(t, all)
		var snapshots []taken
		for range 60 {
			if pick(t, false, false, false, true) {
				w.stray()
			} else {
				w.step()
			}
			w.agree()
			snapshots = slices.DeleteFunc(append(snapshots, pick(t, w.steady, w.shaken).take()), func(s taken) bool { return s.program != w.steady.Program() })
			if pick(t, false, false, false, false, false, true) {
				whole := *w.shaken
				whole.log = *bytes.NewBuffer(w.shaken.stored())
				whole.ok(whole.load(whole.Program()))
				w.shaken.loadFrom(pick(t, snapshots...))
				whole.same(w.shaken.SameState(whole.Lineage), true)
				whole.same(w.shaken.outlook(), whole.outlook())
			}
		}
		w.steady.same(w.shaken.picture(), w.steady.picture())
	})
}

func TestASnapshotHasNoClassThatItsLogLacks(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1))
	r.Classify(classify.Sensitive)
	r.loadFrom(r.take())
	r.same(r.Class(), classify.Public)
}

func TestIdsOutliveRefusedBatchesAndSnapshots(t *testing.T) {
	r := newRig(t, source{})
	named := func(from, to int) (batch []lineage.Observation) {
		for n := from; n < to; n++ {
			o := flag("f", fmt.Sprint(n), 1)
			o.ID = fmt.Sprint("id", n)
			batch = append(batch, o)
		}
		return batch
	}
	r.add(named(0, 100)...)
	r.fails(second(r.try(append(named(100, 3000), unmappable)...)), "mapper.field.missing")
	r.add(named(100, 1500)...)
	r.loadFrom(r.take())
	for n, result := range must(r.try(named(0, 2000)...)) {
		r.same(result, lineage.Appended{Head: uint64(n + 2), Duplicate: n < 1500})
	}
	r.same(len(r.facts("flag")), 2000)
}

func TestSpansPassOverLongStretchesWithoutTheEffect(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1))
	r.attempt(r.id(0), lost)
	r.add(slices.Repeat([]lineage.Observation{flag("f", "a", 1)}, 5000)...)
	must(r.resolve(r.id(0), lineage.Failed))
	r.loadFrom(r.take())
	r.same(r.Spans(r.id(0)), []lineage.Span{{First: 3, Last: 5}, {First: 5006, Last: 5006}})
}

func TestATruncatedSnapshotIsRefused(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1), flag("f", "b", 2))
	whole := r.Snapshot()
	for size := range whole {
		if _, err := lineage.FromSnapshot(r.Program(), r.name, whole[:size]); err == nil {
			t.Errorf("%d of %d bytes were taken for a snapshot", size, len(whole))
		}
	}
}
