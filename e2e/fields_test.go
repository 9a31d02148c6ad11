//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// fields is a JSON object. Numbers that were read are exact.
type fields map[string]any

func observation(kind string, payload fields) string {
	line, err := json.Marshal(fields{"kind": kind, "payload": payload})
	if err != nil {
		panic(err)
	}
	return string(line)
}

// at returns the value at a dotted path, as text.
func (f fields) at(path string) string {
	var v any = map[string]any(f)
	for step := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		v = object[step]
	}
	if v == nil {
		return ""
	}
	return fmt.Sprint(v)
}

func decodeLines(t *testing.T, text string) (rows []fields) {
	t.Helper()
	for line := range strings.Lines(text) {
		var row fields
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&row); err != nil {
			t.Fatalf("%v in the line %q", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}

// pick returns, for each row, the values at the space-separated paths.
func pick(rows []fields, paths string) (lines []string) {
	for _, row := range rows {
		var values []string
		for path := range strings.FieldsSeq(paths) {
			values = append(values, row.at(path))
		}
		lines = append(lines, strings.TrimSpace(strings.Join(values, " ")))
	}
	return lines
}

// list returns a member that is an array of objects.
func (f fields) list(name string) (rows []fields) {
	for _, element := range f[name].([]any) {
		rows = append(rows, element.(map[string]any))
	}
	return rows
}
