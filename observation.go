package tarski

import (
	"context"
	"encoding/json"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// actor is the principal of calls from the program that opened the runtime.
const actor = "local"

// Observation is something that happened.
type Observation struct {
	// Kind selects the mappers that turn it into facts.
	Kind string
	// Payload is encoded with encoding/json. Pass JSON that you already have as a [json.RawMessage].
	Payload any
	// ID, unless empty, makes it safe to append again: a repeat in the same lineage is a duplicate,
	// and the same ID with another kind or payload is the error "observation.id.conflict".
	ID string
	// Source says where it came from, for those who read the log.
	Source string
}

// Appended is what became of an observation.
type Appended struct {
	// Head is its place in the lineage: for a duplicate, where it first was.
	Head      uint64
	Duplicate bool
	// Unmapped is true if no mapper takes its kind. It is stored all the same.
	Unmapped bool
	// Detached is true if the lineage is a fork or an import, so that nothing it causes is sent.
	Detached bool
}

// Append records an observation in the named lineage, which it starts if need be. It returns once
// the observation and the admissions that it causes are on disk; their effects run afterwards.
//
// If the error's code starts with "store.", the observation may have been recorded all the same:
// append it again with the same ID. After any other error it was not.
func (rt *Runtime) Append(ctx context.Context, lineageName string, o Observation) (Appended, error) {
	payload, err := encodePayload(o.Payload)
	if err != nil {
		return Appended{}, err
	}
	fields, err := classify.OfValue(o.Payload)
	if err != nil {
		return Appended{}, err
	}
	results, err := rt.node.Append(ctx, lineageName, actor, []lineage.Observation{{Kind: o.Kind, Payload: payload, ID: o.ID, Source: o.Source, Fields: fields}})
	if err != nil {
		return Appended{}, err
	}
	return Appended(results[0]), nil
}

func encodePayload(payload any) ([]byte, error) {
	if raw, ok := payload.(json.RawMessage); ok {
		return raw, nil
	}
	encoded, err := json.Marshal(payload)
	if err != nil {
		return nil, diag.New("observation.invalid", "the payload cannot be encoded as JSON: %w", err)
	}
	return encoded, nil
}

// Facts returns a relation's rows, sorted. Each maps a column's name to a string, int64, float64 or bool.
func (rt *Runtime) Facts(ctx context.Context, lineageName, relation string) ([]map[string]any, error) {
	var rows []map[string]any
	_, err := rt.node.Facts(ctx, node.FactsQuery{Lineage: lineageName, Relation: relation}, func(columns []value.Column, row value.Row) {
		rows = append(rows, namedRow(columns, row))
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func namedRow(columns []value.Column, row value.Row) map[string]any {
	named := make(map[string]any, len(row))
	for i, v := range row {
		named[columns[i].Name] = native(v)
	}
	return named
}

func native(v value.Value) any {
	switch v.Type() {
	case value.TypeInt:
		return v.Int()
	case value.TypeFloat:
		return v.Float()
	case value.TypeBool:
		return v.Bool()
	}
	return v.String()
}
