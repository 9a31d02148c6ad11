package sandbox

import (
	"maps"
	"strings"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// jsonModule is the library's, but for the encoders: those spell DEL as Go does, which is not JSON.
var jsonModule = func() *starlarkstruct.Module {
	members := maps.Clone(json.Module.Members)
	members["encode"] = starlark.NewBuiltin("json.encode", encode)
	members["encode_indent"] = starlark.NewBuiltin("json.encode_indent", encodeIndent)
	return &starlarkstruct.Module{Name: "json", Members: members}
}()

var mendEscapes = strings.NewReplacer(`\\`, `\\`, `\x7f`, `\u007f`)

func original(name string) starlark.Callable { return json.Module.Members[name].(starlark.Callable) }

func encode(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	v, err := original("encode").CallInternal(thread, args, named)
	if text, is := v.(starlark.String); is && strings.Contains(string(text), `\x7f`) {
		v = starlark.String(mendEscapes.Replace(string(text)))
	}
	return v, err
}

func encodeIndent(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	text, err := encode(thread, b, args, nil)
	if err != nil {
		return nil, err
	}
	return original("indent").CallInternal(thread, starlark.Tuple{text}, named)
}
