package workflow

import (
	"github.com/tarski/tarski/internal/lineage"
)

// Future is a step, or the next signal of some name. It settles at a head, and of several the one
// with the least head is first. That never changes as the log grows, so replay picks the same.
type Future struct {
	flow *Flow

	effect *lineage.Effect
	target *lineage.Target

	signal   string
	shielded bool

	// taken is true once the function has been given its result.
	taken bool
	event lineage.Event
	err   error
}

// Failed returns a future that has failed already.
func (f *Flow) Failed(err error) *Future {
	return &Future{flow: f, taken: true, event: lineage.Event{Head: f.in.run.Started.Head}, err: err}
}

// Signal returns the future of the next signal of that name. It takes none until it is waited for and wins.
func (f *Flow) Signal(name string) *Future {
	return &Future{flow: f, signal: name, shielded: f.shielded > 0}
}

// peek returns the record that settles the future, with a Head of 0 if there is none yet.
func (fu *Future) peek() (lineage.Event, error) {
	if fu.taken {
		return fu.event, fu.err
	}
	if fu.effect != nil {
		answer := fu.effect.Answer()
		event := lineage.Event{Head: answer.Head, Time: answer.Time, Data: answer.Receipt}
		if answer.Failure != nil {
			return event, answer.Failure
		}
		return event, nil
	}
	var next lineage.Event
	run := fu.flow.in.run
	if signals, taken := run.Signals[fu.signal], fu.flow.taken[fu.signal]; taken < len(signals) {
		next = signals[taken]
	}
	if cancel := run.Cancelled; cancel.Head != 0 && !fu.shielded && (next.Head == 0 || cancel.Head < next.Head) {
		return cancel, cancelled()
	}
	return next, nil
}

// first returns the index of the future that settled first, or -1 if none has.
func (f *Flow) first(futures []*Future) int {
	winner, least := -1, uint64(0)
	for i, fu := range futures {
		if event, _ := fu.peek(); event.Head != 0 && (winner < 0 || event.Head < least) {
			winner, least = i, event.Head
		}
	}
	return winner
}

// First waits until one of the futures has settled, and returns its index.
func (f *Flow) First(futures ...*Future) int {
	f.check()
	winner := f.first(futures)
	for ; winner < 0; winner = f.first(futures) {
		if recorded := f.recorded(); recorded != nil {
			f.diverge(recorded, "the code waits for something that had not happened")
		}
		f.waiting = futures
		if !f.yield(struct{}{}) {
			f.ended = true
			panic(unwind{})
		}
	}
	futures[winner].take()
	return winner
}

func (fu *Future) take() {
	if fu.taken {
		return
	}
	f := fu.flow
	fu.event, fu.err = fu.peek()
	fu.taken = true
	if fu.event.Head > f.seen.Head {
		f.seen = fu.event
	}
	switch {
	case fu.effect != nil:
		delete(f.in.closures, fu.effect.ID())
	case fu.err != nil:
		f.noteRefusal()
	default:
		if f.taken == nil {
			f.taken = map[string]int{}
		}
		f.taken[fu.signal]++
	}
}

// Get waits for the future, and returns a step's output or a signal's payload. A recorded failure is an *effect.Failure.
func (fu *Future) Get() ([]byte, error) {
	fu.flow.First(fu)
	if fu.err != nil || fu.effect == nil {
		return fu.event.Data, fu.err
	}
	output, err := fu.target.Output(fu.event.Data)
	if err != nil {
		fu.flow.Stall(err)
	}
	return output, nil
}

// Cancel has a step stopped as soon as it is not in flight, and a child that it starts asked to stop.
func (fu *Future) Cancel() {
	if f := fu.flow; fu.effect != nil && !f.panicking() {
		f.unwanted = append(f.unwanted, fu)
	}
}
