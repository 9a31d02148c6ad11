package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/explain"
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

// place is a node of one of an explanation's proofs.
type place struct{ proof, node int }

// cite adds a proof to the answer, and notes the head that gave each of its stored rows.
func (q *inquiry) cite(proof *explain.Proof) {
	for i, node := range proof.Nodes {
		if node.Kind == explain.Stored {
			relation := q.Program().Program.Relation(node.Relation)
			head := q.Facts(relation).Origin(relation, node.Row)
			q.cited[head] = append(q.cited[head], place{len(q.answer.Proofs), i})
		}
	}
	q.answer.Proofs = append(q.answer.Proofs, Proof{Nodes: proof.Nodes, Evidence: []Evidence{}})
}

// annotate gives the stored rows of e's proofs their records, and finds what operators did to the
// effects that those, or e's intents, are about. It reads only those records.
func (h *History) annotate(ctx context.Context, e *Explanation, cited map[uint64][]place, visit Visit) error {
	if len(e.Proofs) == 0 {
		return nil
	}
	s, err := h.store.Lineage(ctx, e.Lineage)
	if err != nil {
		return err
	}
	var spans []lineage.Span
	for head := range cited {
		spans = append(spans, lineage.Span{First: head, Last: head})
	}
	effects := map[string]bool{}
	for r, err := range h.Within(ctx, s, lineage.Join(spans)) {
		if err != nil {
			return err
		}
		if cited[r.Head] == nil {
			continue
		}
		event := eventOf(h.Entry(ctx, r))
		for _, at := range cited[r.Head] {
			proof := &e.Proofs[at.proof]
			proof.Nodes[at.node].Note, proof.Evidence = event.String(), append(proof.Evidence, Evidence{Node: at.node, Event: event})
		}
		effects[r.Effect()] = true
	}
	for _, standing := range e.Intents {
		if standing.Effect != nil {
			effects[standing.Effect.ID] = true
		}
	}
	if delete(effects, ""); len(effects) > 0 {
		e.Operators, err = h.operators(ctx, s, e.Head, effects, visit)
	}
	return err
}

// operators returns what operators did to some effects, through a head.
func (h *History) operators(ctx context.Context, s journal.Summary, head uint64, effects map[string]bool, visit Visit) ([]Event, error) {
	var spans []lineage.Span
	if err := visit(s.Name, func(l *lineage.Lineage) error {
		spans = l.Lives(slices.Collect(maps.Keys(effects)))
		return nil
	}); err != nil {
		return nil, err
	}
	lives := h.follow(ctx, effects)
	for r, err := range Through(h.Within(ctx, s, spans), head) {
		if err == nil {
			err = lives.take(ctx, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(lives.sorted(), func(event Event) bool { return event.Actor == "" && event.Reason == "" }), nil
}
