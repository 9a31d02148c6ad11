package sandbox

import (
	"encoding/json"
	"errors"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Binding gives an intent's row to a script, as an object by column name.
type Binding struct {
	Job
	Columns []string
}

// Freeze implements effect.Binder.
func (b Binding) Freeze(args effect.Args) (effect.Request, error) {
	return b.With(value.AppendObject(nil, b.Columns, args.Row))
}

// With returns the request that gives the job this JSON.
func (j Job) With(input []byte) (effect.Request, error) {
	j.Input = input
	encoded, err := json.Marshal(j) // stored requests are spelled so, and replay compares their bytes
	if len(encoded) > effect.MaxInput {
		encoded, err = value.Encode(j) // the escapes of < > and & must not count against the limit
	}
	if err != nil {
		return effect.Request{}, diag.New("sandbox.input.invalid", "%w", err)
	}
	return request(effect.Input{JSON: encoded})
}

// Check reports what is wrong with a script's file, and runs none of it.
func Check(source diag.Source) (problems diag.List) {
	report := func(pos syntax.Position, message string) {
		problems = append(problems, source.Errorf(int(pos.Line), int(pos.Col), string(ErrInvalid), "%s", message))
	}
	file, _, err := starlark.SourceProgramOptions(dialect, source.Name, source.Text, predeclared.Has)
	if all, ok := errors.AsType[resolve.ErrorList](err); ok {
		for _, e := range all {
			report(e.Pos, e.Msg)
		}
		return problems
	}
	if err != nil {
		e, _ := errors.AsType[syntax.Error](err) // the text is in memory, so nothing else can fail
		report(e.Pos, e.Msg)
		return problems
	}
	for _, global := range file.Module.(*resolve.Module).Globals {
		if global.First.Name == entry {
			return nil
		}
	}
	report(syntax.Position{Line: 1, Col: 1}, noEntry)
	return problems
}
