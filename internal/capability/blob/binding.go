package blob

import (
	"encoding/base64"
	"slices"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

const (
	// PutName names the capability that stores a blob, and its tool.
	PutName = "blob.put"
	// GetName names the one that reads a blob.
	GetName = "blob.get"
	// Queue is the work queue of a binding that names none.
	Queue = "blobs"

	// maxContent bounds what passes through a column, which rules hold in memory.
	maxContent = 10 << 20
)

// putter and getter are the index of the column that they read.
type (
	putter int
	getter int
)

// BindPut returns the Binder for an intent with a column "content".
func BindPut(columns []value.Column) (effect.Binder, error) {
	i, err := textColumn(PutName, "content", columns)
	return putter(i), err
}

// BindGet returns the Binder for an intent with a column "ref".
func BindGet(columns []value.Column) (effect.Binder, error) {
	i, err := textColumn(GetName, "ref", columns)
	return getter(i), err
}

func textColumn(capability, name string, columns []value.Column) (int, error) {
	i := slices.IndexFunc(columns, func(c value.Column) bool { return c.Name == name && c.Type == value.TypeText })
	if i < 0 {
		return 0, diag.New("blob.column.invalid", "the intent of a %s needs the column %s: text", capability, name)
	}
	return i, nil
}

func (p putter) Freeze(args effect.Args) (effect.Request, error) {
	content := args.Row[p].String()
	if err := checkSize(int64(len(content))); err != nil {
		return effect.Request{}, err
	}
	input := append(appendContent([]byte{'{'}, content), '}')
	return effect.Request{Tool: PutName, Input: input, Safety: effect.Safety{Repeatable: true}, Local: true}, nil
}

func (g getter) Freeze(args effect.Args) (effect.Request, error) {
	ref, err := ParseRef(args.Row[g].String())
	if err != nil {
		return effect.Request{}, err
	}
	input := []byte(`{"ref":"` + ref.String() + `"}`)
	return effect.Request{Tool: GetName, Input: input, Safety: effect.Safety{Read: true, Repeatable: true}, Local: true}, nil
}

func checkSize(size int64) error {
	if size > maxContent {
		return diag.New(CodeTooLarge, "the content has %d bytes, and an effect puts or gets at most %d MiB", size, maxContent>>20).
			WithClass(diag.TooLarge).WithHint("move larger blobs with tarski blobs, and pass their refs")
	}
	return nil
}

// appendContent appends the member content, or content_base64 for bytes that are not UTF-8.
func appendContent(b []byte, content string) []byte {
	if utf8.ValidString(content) {
		return value.AppendQuoted(append(b, `"content":`...), content)
	}
	return append(base64.StdEncoding.AppendEncode(append(b, `"content_base64":"`...), []byte(content)), '"')
}
