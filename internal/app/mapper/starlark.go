package mapper

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// predeclared is all that a script has beside the language.
var predeclared = withMeters(starlark.StringDict{
	"row": starlark.NewBuiltin("row", newRow),
	"json": &starlarkstruct.Module{Name: "json", Members: starlark.StringDict{
		"decode": metered(starlark.NewBuiltin("json.decode", decodeJSON)),
		// It spells DEL as \x7f, and that must stay: stored effects have identities that were made of its text.
		"encode": metered(starlarkjson.Module.Members["encode"]),
	}},
})

// scriptRow is the value of row("relation", column = value, ...).
type scriptRow struct {
	relation string
	cells    []starlark.Tuple
	pos      syntax.Position
}

func newRow(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, cells []starlark.Tuple) (starlark.Value, error) {
	r := &scriptRow{cells: cells, pos: thread.CallFrame(1).Pos}
	return r, starlark.UnpackPositionalArgs(b.Name(), args, nil, 1, &r.relation)
}

func (r *scriptRow) String() string      { return fmt.Sprintf("row(%q)", r.relation) }
func (*scriptRow) Type() string          { return "row" }
func (*scriptRow) Freeze()               {}
func (*scriptRow) Truth() starlark.Bool  { return true }
func (*scriptRow) Hash() (uint32, error) { return 0, errors.New("unhashable: row") }

// decodeJSON stands in for the library's, which has no bound on depth and replaces stray bytes.
func decodeJSON(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var text string
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &text); err != nil {
		return nil, err
	}
	if !json.Valid([]byte(text)) {
		return nil, fmt.Errorf("json.decode: not JSON: %s", shorten(text))
	}
	v, err := toStarlark(trimSpace(text), 0)
	if err != nil {
		return nil, fmt.Errorf("json.decode: %s", err.Message)
	}
	allowanceOf(thread).recentWholes.addAll(v)
	return v, nil
}

func toStarlark(raw string, depth int) (v starlark.Value, err *diag.Error) {
	if depth > maxDepth {
		return nil, diag.New("mapper.payload.too_large", "a script takes JSON nested at most %d deep", maxDepth).WithClass(diag.TooLarge)
	}
	switch raw[0] {
	case '{':
		dict := new(starlark.Dict)
		members(raw, func(name, member string) bool {
			size := dict.Len()
			if v, err = toStarlark(member, depth+1); err != nil {
				return false
			}
			if set(dict, name, v); dict.Len() == size {
				err = diag.New("mapper.field.duplicate", "the key %.80q is there twice, in %s", name, shorten(raw))
			}
			return err == nil
		})
		return dict, err
	case '[':
		var list []starlark.Value
		elements(raw, func(_ int, element string) bool {
			v, err = toStarlark(element, depth+1)
			list = append(list, v)
			return err == nil
		})
		return starlark.NewList(list), err
	case '"':
		return starlark.String(value.Unquote(raw)), nil
	case 't', 'f':
		return starlark.Bool(raw == "true"), nil
	case 'n':
		return starlark.None, nil
	}
	if n, ok := exactInt(raw); ok {
		return starlark.MakeInt64(n), nil
	}
	f, ok := Convert(raw, value.TypeFloat)
	if !ok {
		return nil, diag.New("mapper.field.type", "the number %s is out of range", shorten(raw))
	}
	if strings.ContainsAny(raw, ".eE") {
		return starlark.Float(f.Float()), nil
	}
	n, _ := new(big.Int).SetString(raw, 10) // at most 309 digits, or it would not be a float
	return starlark.MakeBigInt(n), nil
}

func set(dict *starlark.Dict, name string, v starlark.Value) {
	_ = dict.SetKey(starlark.String(name), v) // fails only for a frozen dict or an unhashable key
}
