package history

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

// Proof is one reason that a fact holds, down to the log.
type Proof struct {
	// Nodes has the root first.
	Nodes []explain.Node `json:"nodes"`
	// Evidence has the record that gave each stored row, in order of head.
	Evidence []Evidence `json:"evidence"`
}

// Evidence is the record that one of a proof's nodes came from.
type Evidence struct {
	Node int `json:"node"`
	Event
}

// Event is a record without its payload.
type Event struct {
	Head   uint64    `json:"head"`
	Kind   string    `json:"kind"`
	Time   time.Time `json:"time"`
	ID     string    `json:"id,omitempty"`
	Source string    `json:"source,omitempty"`
	Actor  string    `json:"actor,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Effect is the one that the record is about, if any, and State and Code are as it left it.
	Effect string `json:"effect,omitempty"`
	State  string `json:"state,omitempty"`
	Code   string `json:"code,omitempty"`
	Detail string `json:"detail,omitempty"`
}

func eventOf(e record.Entry) Event {
	return Event{
		Head: e.Head, Kind: e.Kind, Time: e.Time, ID: e.ID, Source: e.Source, Actor: e.Actor, Reason: e.Reason,
		Effect: e.Effect, State: e.State, Code: e.Code, Detail: e.Detail,
	}
}

// String says what was recorded, where, when, by whom and why.
func (e Event) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s at head %d, %s", e.Kind, e.Head, e.Time.Format(time.RFC3339))
	for _, part := range [][2]string{{", id %q", e.ID}, {", from %q", e.Source}, {", by %q", e.Actor}, {", because %q", e.Reason}} {
		if part[1] != "" {
			fmt.Fprintf(&b, part[0], part[1])
		}
	}
	return b.String()
}

// origins has, for each stored row, the first record that gave it since it was last absent.
type origins map[storedRow]origin

type storedRow struct{ relation, key string }

type origin struct {
	head uint64
	// effect is the one that the record is about, if any.
	effect string
}

func (o origins) trace(r *record.Record, relation *check.Relation, row value.Row, added bool) {
	key := storedRow{relation.Name, string(row.AppendKey(nil))}
	if _, known := o[key]; !added {
		delete(o, key)
	} else if !known {
		o[key] = origin{head: r.Head, effect: r.Effect()}
	}
}

// annotate gives the stored rows of e's proofs their records, and finds what operators did to the
// effects that those, or e's intents, are about.
func (h *History) annotate(ctx context.Context, e *Explanation, o origins, records iter.Seq2[*record.Record, error]) error {
	type place struct{ proof, node int }
	wanted, effects := map[uint64][]place{}, map[string]bool{}
	for i, proof := range e.Proofs {
		e.Proofs[i].Evidence = []Evidence{}
		for j, node := range proof.Nodes {
			if node.Kind == explain.Stored {
				from := o[storedRow{node.Relation, string(node.Row.AppendKey(nil))}]
				wanted[from.head], effects[from.effect] = append(wanted[from.head], place{i, j}), true
			}
		}
	}
	for _, standing := range e.Intents {
		if standing.Effect != nil {
			effects[standing.Effect.ID] = true
		}
	}
	lives := h.follow(ctx, effects)
	for r, err := range records {
		if err == nil {
			err = lives.take(ctx, r)
		}
		if err != nil {
			return err
		}
		if places := wanted[r.Head]; places != nil {
			event := lives.event(r)
			for _, at := range places {
				proof := &e.Proofs[at.proof]
				proof.Nodes[at.node].Note, proof.Evidence = event.String(), append(proof.Evidence, Evidence{Node: at.node, Event: event})
			}
		}
	}
	e.Operators = slices.DeleteFunc(lives.sorted(), func(event Event) bool { return event.Actor == "" && event.Reason == "" })
	return nil
}
