package tarski

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// Change is what one head did to a relation. Its rows are as [Runtime.Facts] gives them.
type Change struct {
	Head uint64
	// Snapshot is true if Added is the whole relation, in place of all that came before.
	Snapshot       bool
	Added, Removed []map[string]any
}

// FollowFacts yields a snapshot of a relation, and then its changes as they reach the disk. Another
// snapshot may come at any time. It writes nothing, and never holds the lineage up.
//
// It goes on until the loop is left, or else ends with an error: ctx's, "runtime.closed", or
// "events.slow" if the loop falls too far behind. Follow again to go on from a new snapshot.
func (rt *Runtime) FollowFacts(ctx context.Context, lineageName, relation string) iter.Seq2[Change, error] {
	if relation == "" { // which to the node means records
		return func(yield func(Change, error) bool) {
			_, err := rt.Facts(ctx, lineageName, relation)
			yield(Change{}, err)
		}
	}
	return follow(ctx, rt, node.FollowQuery{Lineage: lineageName, Relation: relation}, func(e node.Event) Change {
		return Change{Head: e.Head, Snapshot: e.Kind == node.SnapshotEvent, Added: namedRows(e.Columns, e.Added), Removed: namedRows(e.Columns, e.Removed)}
	})
}

func namedRows(columns []value.Column, rows []value.Row) (named []map[string]any) {
	for _, row := range rows {
		named = append(named, namedRow(columns, row))
	}
	return named
}

// Record is one head of a lineage, as the command "tarski log" shows it.
type Record struct {
	Head uint64
	Kind string
	Time time.Time
	// ID and Source are an observation's. Actor is who caused the record, and Reason an operator's words.
	ID, Source, Actor, Reason string
	// Unmapped is the code of the error for which the payload was stored without rows.
	Unmapped string
	Payload  json.RawMessage
	// Effect is set if the record is about one. State, Code and Detail show it after the record.
	Effect, State, Code, Detail string
}

// FollowLog yields the records after a head, and then each new one as it reaches the disk. It ends
// as [Runtime.FollowFacts] does. Follow again from the last head that you got, and none is missed.
func (rt *Runtime) FollowLog(ctx context.Context, lineageName string, after uint64) iter.Seq2[Record, error] {
	return follow(ctx, rt, node.FollowQuery{Lineage: lineageName, After: strconv.FormatUint(after, 10)}, func(e node.Event) Record {
		r := e.Record
		return Record{
			Head: r.Head, Kind: r.Kind, Time: r.Time, ID: r.ID, Source: r.Source, Actor: r.Actor, Reason: r.Reason, Unmapped: r.Unmapped,
			Payload: slices.Clone(r.Payload), Effect: r.Effect, State: r.State, Code: r.Code, Detail: r.Detail,
		}
	})
}

func follow[T any](ctx context.Context, rt *Runtime, q node.FollowQuery, convert func(node.Event) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for e, err := range rt.node.Follow(ctx, q) {
			if err != nil {
				yield(*new(T), err)
			} else if e.Kind != node.QuietEvent && !yield(convert(e), nil) {
				return
			}
		}
	}
}
