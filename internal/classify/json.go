package classify

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// maxDepth bounds a walk, each level of which is scanned again. What is deeper counts as the field.
const maxDepth = 128

// Mask returns valid JSON with the value of each internal or sensitive field masked.
func (fs Fields) Mask(json []byte) []byte {
	for _, f := range fs {
		if f.Class != Secret && len(json) > 0 {
			json = rewrite(nil, gjson.ParseBytes(json), f.Path, maxDepth, func(gjson.Result) string { return MaskedJSON })
		}
	}
	return json
}

const (
	// RefPrefix starts every reference to a secret. Without it, a secret could pass for a variable's name.
	RefPrefix = "secret:"
	// CodeLiteral is the code of CheckSecrets' error.
	CodeLiteral = "secret.literal"
)

// CheckSecrets fails if valid JSON has anything in a secret field but a reference, or nothing.
func (fs Fields) CheckSecrets(json []byte) (err error) {
	for _, f := range fs {
		if f.Class != Secret {
			continue
		}
		rewrite(nil, gjson.ParseBytes(json), f.Path, maxDepth, func(v gjson.Result) string {
			if !refers(v, maxDepth) {
				err = diag.New(CodeLiteral, "%s is secret, and holds a value in place of a reference", cmp.Or(strings.Join(f.Path, "."), "the document")).
					WithHint(`give it as "%[1]sVARIABLE" or "%[1]sfile:PATH"; nothing was stored`, RefPrefix)
			}
			return ""
		})
	}
	return err
}

func refers(v gjson.Result, depth int) bool {
	if v.Type != gjson.JSON {
		return v.Type == gjson.Null || v.Type == gjson.String && (v.Str == "" || strings.HasPrefix(v.Str, RefPrefix))
	}
	for _, member := range v.ForEach {
		if depth == 0 || !refers(member, depth-1) {
			return false
		}
	}
	return true
}

// rewrite appends v with what is at a path replaced. A document of the wrong shape hides nothing:
// text where the path goes on may be the rest of it, encoded, and an array is searched element by element.
func rewrite(b []byte, v gjson.Result, path []string, depth int, replace func(gjson.Result) string) []byte {
	switch {
	case v.Type == gjson.Null && len(path) > 0:
		return append(b, v.Raw...)
	case len(path) == 0 || v.Type != gjson.JSON || depth == 0:
		return append(b, replace(v)...)
	}
	b = append(b, v.Raw[0])
	array, count := v.IsArray(), 0
	_, notIndex := strconv.Atoi(path[0])
	for key, member := range v.ForEach {
		if count > 0 {
			b = append(b, ',')
		}
		name := strconv.Itoa(count)
		if count++; !array {
			name, b = value.Unquote(key.Raw), append(append(b, key.Raw...), ':')
		}
		switch {
		case matches(path[0], name):
			b = rewrite(b, member, path[1:], depth-1, replace)
		case array && notIndex != nil:
			b = rewrite(b, member, path, depth-1, replace)
		default:
			b = append(b, member.Raw...)
		}
	}
	if array {
		return append(b, ']')
	}
	return append(b, '}')
}
