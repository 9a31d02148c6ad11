package mapper

import (
	"strings"

	"go.starlark.net/starlark"

	"github.com/tarski/tarski/internal/diag"
)

// argument is what a script's map is called with.
type argument struct {
	value starlark.Value
	// unreadable is set if the script asked for response.json and the body is not JSON.
	unreadable *diag.Error
}

func (r *run) argument(m *mapper, slots []found) (*argument, *diag.Error) {
	payload, err := toStarlark(trimSpace(r.payload), 0)
	if err != nil {
		return nil, refuse(m.pos, err.Code, "%s", err.Message).WithClass(err.Class)
	}
	obs := starlark.NewDict(10)
	set(obs, "kind", starlark.String(r.Kind))
	set(obs, "payload", payload)
	set(obs, "head", starlark.MakeUint64(r.Head))
	set(obs, "time", starlark.MakeInt64(r.Time))
	set(obs, "id", starlark.String(r.ID))
	set(obs, "source", starlark.String(r.Source))
	set(obs, "actor", starlark.String(r.Actor))
	set(obs, "lineage", starlark.String(r.Lineage))
	set(obs, "tenant", starlark.String(r.Tenant))
	set(obs, "intent", starlark.String(r.Intent))
	a := &argument{value: &view{Dict: obs}}
	if receipt, ok := payload.(*starlark.Dict); ok && m.receipt {
		r.dressResponse(a, receipt, m, slots)
	}
	return a, nil
}

// dressResponse gives a receipt's response what paths see in it. A body that is not JSON is an
// error only if the script asks for it as JSON, since many are not meant to be.
func (r *run) dressResponse(a *argument, receipt *starlark.Dict, m *mapper, slots []found) {
	response, ok := member(receipt, "response").(*starlark.Dict)
	if !ok {
		return
	}
	if body, captured := r.body(m, slots); captured {
		set(response, "body", starlark.String(body))
	}
	if headers, ok := member(response, "headers").(*starlark.Dict); ok {
		set(response, "headers", &view{Dict: headers, virtual: func(name string) starlark.Value {
			for key, v := range headers.Entries() {
				if text, _ := starlark.AsString(key); strings.EqualFold(text, name) {
					return v
				}
			}
			return nil
		}})
	}
	var parsed starlark.Value
	document, unreadable := r.bodyJSON(m, slots)
	set(receipt, "response", &view{Dict: response, virtual: func(name string) starlark.Value {
		if name != "json" {
			return nil
		}
		if parsed == nil && unreadable == nil && document != "" {
			var err *diag.Error
			if parsed, err = toStarlark(document, 0); err != nil {
				parsed, unreadable = nil, refuse(m.pos, err.Code, "response.json: %s", err.Message).WithClass(err.Class)
			}
		}
		a.unreadable = unreadable
		return parsed
	}})
}

func member(dict *starlark.Dict, name string) starlark.Value {
	if v, found, _ := dict.Get(starlark.String(name)); found {
		return v
	}
	return nil
}

// view is a dict whose members are also attributes, and which may have more than it lists.
type view struct {
	*starlark.Dict
	// virtual returns nil for a name that it does not have either.
	virtual func(name string) starlark.Value
}

// Type differs from a dict's, because values of one type are compared as one Go type.
func (*view) Type() string { return "view" }

func (v *view) Get(key starlark.Value) (starlark.Value, bool, error) {
	got, found, err := v.Dict.Get(key)
	if name, text := key.(starlark.String); text && !found && v.virtual != nil {
		got = v.virtual(string(name))
		return got, got != nil, nil
	}
	return got, found, err
}

func (v *view) Attr(name string) (starlark.Value, error) {
	if name == "get" {
		return starlark.NewBuiltin(name, v.getOr), nil
	}
	if got, found, _ := v.Get(starlark.String(name)); found {
		return got, nil
	}
	return v.Dict.Attr(name)
}

func (v *view) getOr(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var key, fallback starlark.Value = nil, starlark.None
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &key, &fallback); err != nil {
		return nil, err
	}
	got, found, err := v.Get(key)
	if !found {
		return fallback, err
	}
	return got, nil
}
