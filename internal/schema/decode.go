package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/value"
)

// The limits on a document. Numbers are compared as exact fractions, whose size follows the exponent.
const (
	maxDepth    = 128
	maxDigits   = 400
	maxExponent = 400
)

// decode reads one JSON value for the validator. It refuses a repeated key, since the value that
// was checked might not be the one that is used.
func decode(text []byte) (any, error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("not JSON at line %d: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), err)
		}
		return nil, err
	}
	return convert(gjson.ParseBytes(bytes.TrimSpace(text)), make([]string, 0, maxDepth))
}

func convert(v gjson.Result, path []string) (any, error) {
	switch {
	case v.Type == gjson.String:
		return value.Unquote(v.Raw), nil
	case v.Type == gjson.Number:
		digits, exponent, scaled := strings.Cut(strings.ToLower(v.Raw), "e")
		if n, err := strconv.Atoi(exponent); len(digits) > maxDigits || scaled && (err != nil || n > maxExponent || n < -maxExponent) {
			return nil, fault(path, "a number may have %d digits, and an exponent up to %d", maxDigits, maxExponent)
		}
		return json.Number(v.Raw), nil
	case v.Type != gjson.JSON:
		return v.Value(), nil
	case len(path) == maxDepth:
		return nil, fault(path, "values may be nested %d deep", maxDepth)
	case v.IsArray():
		list := []any{}
		for _, raw := range v.ForEach {
			item, err := convert(raw, append(path, strconv.Itoa(len(list))))
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	}
	object := map[string]any{}
	for key, raw := range v.ForEach {
		name := value.Unquote(key.Raw)
		if _, twice := object[name]; twice {
			return nil, fault(append(path, name), "the key is there twice")
		}
		member, err := convert(raw, append(path, name))
		if err != nil {
			return nil, err
		}
		object[name] = member
	}
	return object, nil
}

func fault(path []string, format string, args ...any) error {
	return fmt.Errorf("at %.200q: %s", "/"+strings.Join(path, "/"), fmt.Sprintf(format, args...))
}
