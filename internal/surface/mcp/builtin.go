package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/schema"
	"github.com/tarski/tarski/internal/value"
)

// builtIn is a question about the store. It leaves no trace.
type builtIn struct {
	name, description string
	shape             func() shape
	answer            func(s service, ctx context.Context, a arguments) ([]byte, error)
}

const whyTool = "tarski_why"

var builtIns = []*builtIn{
	question("tarski_facts", "Read a page of a relation's rows, sorted. With no relation, list the relations and their columns.", service.facts),
	question(whyTool, "Prove a fact, or an effect, from the rules down to the observations that it rests on.", service.why),
	question("tarski_why_not", "Say which conditions keep a fact from holding, or an intent from being sent.", service.whyNot),
	question("tarski_effect_status", "Show the state of an effect, such as a call that is pending. It changes nothing.", service.effectStatus),
	pager,
}

func findBuiltIn(name string) *builtIn {
	for _, b := range builtIns {
		if b.name == name {
			return b
		}
	}
	return nil
}

// question makes a built-in of a function, whose lineage is "" unless the call names one.
func question[In, Out any](name, description string, answer func(s service, ctx context.Context, lineage string, in In) (Out, error)) *builtIn {
	return &builtIn{
		name: name, description: description,
		shape: sync.OnceValue(func() shape {
			return shape{input: schema.OfInput(reflect.TypeFor[In]()), output: schema.OfOutput(reflect.TypeFor[Out]())}
		}),
		answer: func(s service, ctx context.Context, a arguments) ([]byte, error) {
			var in In
			decoder := json.NewDecoder(bytes.NewReader(a.input))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&in); err != nil && a.input != nil {
				return nil, diag.New("tool.input.invalid", "%.200s", err.Error())
			}
			out, err := answer(s, ctx, a.lineage, in)
			return marshal(out), err
		},
	}
}

func (s service) ask(ctx context.Context, b *builtIn, raw []byte) *sdk.CallToolResult {
	a, err := b.shape().split(raw)
	var output []byte
	if err == nil {
		output, err = b.answer(s, ctx, a)
	}
	if err != nil {
		return failureOf(ctx, err).result()
	}
	return success(b.shape(), output)
}

const (
	usualRows = 100
	maxRows   = 1000
	// maxPageBytes ends a page of wide rows early.
	maxPageBytes = 8 << 20
)

type factsQuestion struct {
	Relation string `json:"relation,omitempty"`
	Cursor   string `json:"cursor,omitempty" jsonschema:"The cursor of the page before."`
	Limit    uint   `json:"limit,omitempty" jsonschema:"The most rows to give: 100 by default, and at most 1000."`
	At       uint64 `json:"at,omitempty" jsonschema:"An earlier head to read at."`
}

type factsAnswer struct {
	Rows      []json.RawMessage `json:"rows,omitzero" jsonschema:"Objects by column name."`
	Cursor    string            `json:"cursor,omitempty" jsonschema:"Asks for the next page. The last has none."`
	Head      uint64            `json:"head,omitempty"`
	Relations []string          `json:"relations,omitzero"`
}

func (s service) facts(ctx context.Context, name string, in factsQuestion) (out factsAnswer, err error) {
	if in.Relation == "" {
		out.Relations, err = s.node.Relations(ctx)
		return out, err
	}
	q := node.FactsQuery{Lineage: cmp.Or(name, optionsOf(ctx).Lineage), Relation: in.Relation, At: in.At, Cursor: in.Cursor, Limit: int(min(cmp.Or(in.Limit, usualRows), maxRows))}
	var (
		names   []string
		written []byte
	)
	for {
		rows, size, full := []json.RawMessage{}, 0, false
		page, err := s.node.Facts(ctx, q, func(columns []value.Column, row value.Row) {
			if full = size > maxPageBytes; full {
				return
			}
			if names == nil {
				names = value.ColumnNames(columns)
			}
			written = value.AppendObject(written[:0], names, row)
			rows, size = append(rows, bytes.Clone(written)), size+len(written)
		})
		if err != nil || !full {
			return factsAnswer{Rows: rows, Cursor: page.Cursor, Head: page.Head}, err
		}
		q.Limit = len(rows) // for the cursor that follows them
	}
}

type whyQuestion struct {
	Subject string `json:"subject" jsonschema:"A fact, such as refund_issued(\"o-1\", _), or an effect's id."`
	At      uint64 `json:"at,omitempty" jsonschema:"An earlier head to ask at."`
}

type whyNotQuestion struct {
	Fact string `json:"fact" jsonschema:"Such as intent.refund(\"o-1\", _, _)."`
	At   uint64 `json:"at,omitempty" jsonschema:"An earlier head to ask at."`
}

// explanation is drawn as text, which is shorter than its tree and easier for a model to read.
type explanation struct {
	Holds       bool   `json:"holds"`
	Head        uint64 `json:"head"`
	Explanation string `json:"explanation"`
}

func drawn(e *history.Explanation, err error) (explanation, error) {
	if err != nil {
		return explanation{}, err
	}
	return explanation{Holds: e.Holds, Head: e.Head, Explanation: e.String()}, nil
}

func (s service) why(ctx context.Context, name string, in whyQuestion) (explanation, error) {
	if !lineage.IsEffectID(in.Subject) {
		name = cmp.Or(name, optionsOf(ctx).Lineage)
	}
	return drawn(s.node.Why(ctx, name, in.Subject, in.At))
}

func (s service) whyNot(ctx context.Context, name string, in whyNotQuestion) (explanation, error) {
	return drawn(s.node.WhyNot(ctx, cmp.Or(name, optionsOf(ctx).Lineage), in.Fact, in.At))
}

type effectQuestion struct {
	ID string `json:"id" jsonschema:"The id of an effect or of an attempt. Its lineage need not be given."`
}

func (s service) effectStatus(ctx context.Context, name string, in effectQuestion) (lineage.EffectView, error) {
	inspection, err := s.node.Effect(ctx, name, in.ID)
	if node.Reveals(ctx) {
		inspection.Reveal()
	}
	return inspection.EffectView, err
}
