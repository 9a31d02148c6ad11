package mapper

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	slashed "path"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// A script is bounded by steps and never by time, so that it fails, or does not, the same way on replay.
const (
	baseSteps    = 1_000_000
	stepsPerByte = 10

	maxScriptBytes = 4 << 20
	maxScriptDepth = 10_000
)

// script is a Starlark file whose top level has run. Its globals are frozen.
type script struct {
	file  string
	entry *starlark.Function
}

func stepsFor(payloadBytes int) uint64 { return uint64(baseSteps + stepsPerByte*payloadBytes) }

func newThread(payloadBytes int) *starlark.Thread {
	thread := &starlark.Thread{
		Print: func(*starlark.Thread, string) {},
		Load: func(*starlark.Thread, string) (starlark.StringDict, error) {
			return nil, errors.New("a mapping is one file, and loads no other")
		},
	}
	thread.SetMaxExecutionSteps(stepsFor(payloadBytes))
	thread.SetLocal(allowanceKey, &allowance{thread: thread, most: float64(baseGrowth + growthPerByte*payloadBytes)})
	return thread
}

func (r *reader) readScript(key *manifest.Key) *script {
	name := key.Path()
	if name == "" {
		return nil
	}
	text, ok := r.Files[name]
	if !ok {
		key.Errorf("mapper.script.missing", "no file %q", name).WithHint("a script is a .star file under mappings/").
			Suggest("mappings/"+slashed.Base(name), slices.Collect(maps.Keys(r.Files)))
		return nil
	}
	if r.scripts[name] == nil {
		entry, problems := compile(diag.Source{Name: name, Text: string(text)})
		r.scripts[name], r.problems = &script{file: name, entry: entry}, append(r.problems, problems...)
	}
	return r.scripts[name]
}

func compile(source diag.Source) (*starlark.Function, diag.List) {
	invalid := func(pos syntax.Position, message string) *diag.Error {
		return source.Errorf(int(pos.Line), int(pos.Col), "mapper.script.invalid", "%s", message)
	}
	globals, err := runTopLevel(source)
	if all, ok := errors.AsType[resolve.ErrorList](err); ok {
		var problems diag.List
		for _, e := range all {
			problems = append(problems, invalid(e.Pos, e.Msg))
		}
		return nil, problems
	}
	if e, ok := errors.AsType[syntax.Error](err); ok {
		return nil, diag.List{invalid(e.Pos, e.Msg)}
	}
	if err != nil {
		return nil, diag.List{invalid(cmp.Or(failedAt(err), syntax.Position{Line: 1, Col: 1}), err.Error())}
	}
	entry, ok := globals["map"].(*starlark.Function)
	if !ok || entry.NumParams() != 1 {
		return nil, diag.List{invalid(syntax.Position{Line: 1, Col: 1}, "the script must define map(obs)")}
	}
	return entry, nil
}

func runTopLevel(source diag.Source) (starlark.StringDict, error) {
	if len(source.Text) > maxScriptBytes {
		return nil, fmt.Errorf("a script may have %d MiB", maxScriptBytes>>20)
	}
	file, err := (&syntax.FileOptions{Set: true, While: true, TopLevelControl: true}).Parse(source.Name, source.Text, 0)
	if err != nil {
		return nil, err
	}
	if tooDeep(file) {
		return nil, fmt.Errorf("a chain of operators, calls or branches may be %d long", maxScriptDepth)
	}
	meter(file)
	program, err := starlark.FileProgram(file, predeclared.Has)
	if err != nil {
		return nil, err
	}
	globals, err := program.Init(newThread(0), predeclared)
	globals.Freeze()
	return globals, err
}

// tooDeep guards the compiler's stack. The parser bounds brackets, but not a - b - c and its like.
func tooDeep(file *syntax.File) (over bool) {
	depth := 0
	syntax.Walk(file, func(n syntax.Node) bool {
		if n == nil {
			depth--
		} else if over = over || depth == maxScriptDepth; !over {
			depth++
		}
		return !over
	})
	return over
}

// failedAt returns the innermost place in the script that was running.
func failedAt(err error) syntax.Position {
	if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range slices.Backward(e.CallStack) {
			if frame.Pos.Line > 0 {
				return frame.Pos
			}
		}
	}
	return syntax.Position{}
}

func (r *run) runScript(m *mapper, slots []found) *diag.Error {
	obs, refusal := r.argument(m, slots)
	if refusal != nil {
		return refusal
	}
	steps, thread := stepsFor(len(r.payload)), newThread(len(r.payload))
	result, err := starlark.Call(thread, m.script.entry, starlark.Tuple{obs.value}, nil)
	switch {
	case obs.unreadable != nil: // whatever the script made of it
		return obs.unreadable
	case err != nil && thread.Steps >= steps:
		return refuse(m.pos, "mapper.script.steps", "%s: stopped after %d steps", failedAt(err), steps)
	case errors.Is(err, errGrowth):
		return refuse(m.pos, "mapper.script.memory", "%s: %s", failedAt(err), errGrowth)
	case err != nil:
		return refuse(m.pos, "mapper.script.failed", "%s: %s", failedAt(err), printable(err.Error(), 300))
	case result == starlark.None:
		return nil
	}
	return r.emitRows(m, result)
}

func (r *run) emitRows(m *mapper, result starlark.Value) *diag.Error {
	var items starlark.Indexable
	switch result := result.(type) {
	case *starlark.List:
		items = result
	case starlark.Tuple:
		items = result
	default:
		return refuse(m.pos, "mapper.script.result", "%s: map returned a %s, and must return a list of row(...)", m.script.file, result.Type())
	}
	for _, t := range m.targets {
		if len(t.key) == 0 {
			r.replace(t, nil) // even if there are no rows
		}
	}
	for i := range items.Len() {
		item, ok := items.Index(i).(*scriptRow)
		if !ok {
			return refuse(m.pos, "mapper.script.result", "%s: item %d is a %s, and must be a row(...)", m.script.file, i, items.Index(i).Type())
		}
		if err := r.emitRow(m, item); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) emitRow(m *mapper, item *scriptRow) *diag.Error {
	wrong := func(code, format string, args ...any) *diag.Error {
		return refuse(m.pos, code, "%s: %s", item.pos, fmt.Sprintf(format, args...))
	}
	at := slices.IndexFunc(m.targets, func(t *target) bool { return t.relation.Name == item.relation })
	if at < 0 {
		return wrong("mapper.script.result", "%.80q is not among the mapper's relations", item.relation)
	}
	columns := m.targets[at].relation.Columns
	row, given := make(value.Row, len(columns)), make([]bool, len(columns))
	for _, cell := range item.cells {
		name, _ := starlark.AsString(cell[0])
		i := slices.IndexFunc(columns, func(c value.Column) bool { return c.Name == name })
		if i < 0 {
			return wrong("mapper.script.result", "%s has no column %.80q", item.relation, name).Suggest(name, value.ColumnNames(columns))
		}
		if given[i] {
			return wrong("mapper.script.result", "the column %q is given twice", name)
		}
		if row[i], given[i] = fromStarlark(cell[1], columns[i].Type); !given[i] && cell[1] != starlark.None {
			return wrong("mapper.field.type", "%s is %s, and that column of %s is %s", name, describe(cell[1]), item.relation, columns[i].Type)
		}
	}
	if i := slices.Index(given, false); i >= 0 {
		return wrong("mapper.field.missing", "the row has no value for the column %q of %s", columns[i].Name, item.relation)
	}
	return r.emit(m.targets[at], row)
}

func fromStarlark(v starlark.Value, typ value.Type) (value.Value, bool) {
	switch v := v.(type) {
	case starlark.String:
		return own(value.Text(string(v))), typ == value.TypeText
	case starlark.Bytes:
		return own(value.Text(string(v))), typ == value.TypeText
	case starlark.Bool:
		return value.Bool(bool(v)), typ == value.TypeBool
	case starlark.Int:
		if typ == value.TypeFloat {
			return fromStarlark(v.Float(), typ)
		}
		n, fits := v.Int64()
		return value.Int(n), fits && typ == value.TypeInt
	case starlark.Float:
		f := float64(v)
		if typ == value.TypeInt { // from 2^53 on, a float may already have been rounded
			return value.Int(int64(f)), f == math.Trunc(f) && math.Abs(f) < 1<<53
		}
		return value.Float(f), typ == value.TypeFloat && !math.IsInf(f, 0) && !math.IsNaN(f)
	}
	return value.Value{}, false
}

// describe never spells out a container, which can be exponentially larger than its memory.
func describe(v starlark.Value) string {
	switch v.(type) {
	case starlark.String, starlark.Bool, starlark.Int, starlark.Float:
		return shorten(v.String())
	}
	return "a " + v.Type()
}
