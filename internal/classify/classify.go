// Package classify owns what it means for a field to be classified: how fields are named, found in
// a Go type, and masked in JSON. It holds no key, and knows nothing of where values flow.
package classify

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/value"
)

// Class says how a value is protected. It is stored, so its numbers never change.
type Class uint8

// The classes. Only fields are Secret: what they hold is a reference, which needs no protection.
const (
	Public Class = iota
	// Internal is masked.
	Internal
	// Sensitive is masked, and encrypted at rest.
	Sensitive
	// Secret is only ever a reference.
	Secret
)

// Names spells each Class, in order.
var Names = [...]string{"", "internal", "sensitive", "secret"}

// Masked is shown in place of a value, and MaskedJSON in place of JSON.
const (
	Masked     = "[masked]"
	MaskedJSON = `"` + Masked + `"`
)

// Any is the step that stands for every member or element.
const Any = "*"

// Field is a classified place in JSON. It is stored, so its field numbers never change.
type Field struct {
	Path  []string `cbor:"1,keyasint,omitempty"`
	Class Class    `cbor:"2,keyasint"`
}

// Fields are the classified places of one document. A list is never changed once made.
type Fields []Field

// Whole classifies all of a document.
func Whole(c Class) Fields {
	if c == Public {
		return nil
	}
	return Fields{{Class: c}}
}

// Class returns the protection that the document needs.
func (fs Fields) Class() (c Class) {
	for _, f := range fs {
		if f.Class != Secret {
			c = max(c, f.Class)
		}
	}
	return c
}

// With returns the fields of both lists.
func (fs Fields) With(others Fields) Fields {
	if len(fs) == 0 {
		return others
	}
	for _, other := range others {
		if !slices.ContainsFunc(fs, func(f Field) bool { return f.Class == other.Class && slices.Equal(f.Path, other.Path) }) {
			fs = append(slices.Clip(fs), other)
		}
	}
	return fs
}

// Under returns the fields as they are once the document is put at a step.
func (fs Fields) Under(step string) (moved Fields) {
	for _, f := range fs {
		moved = append(moved, Field{Path: append([]string{step}, f.Path...), Class: f.Class})
	}
	return moved
}

// Touches reports whether what is at a path may hold a masked field, or be part of one.
func (fs Fields) Touches(path []string) bool {
	return slices.ContainsFunc(fs, func(f Field) bool { return f.Class != Secret && overlap(f.Path, path) })
}

func overlap(field, path []string) bool {
	if len(field) == 0 || len(path) == 0 {
		return true
	}
	_, err := strconv.Atoi(path[0])
	element := err == nil || path[0] == Any
	return (path[0] == Any || matches(field[0], path[0])) && overlap(field[1:], path[1:]) || element && overlap(field, path[1:])
}

// matches ignores case, as encoding/json does.
func matches(step, name string) bool { return step == Any || strings.EqualFold(step, name) }

// Columns says which columns of a relation are masked. It is nil if none is.
type Columns []bool

// Mask returns a row with those columns masked, whatever their type. It leaves row alone.
func (cs Columns) Mask(row value.Row) value.Row {
	if cs == nil {
		return row
	}
	row = slices.Clone(row)
	for i := range row {
		if cs[i] {
			row[i] = value.Text(Masked)
		}
	}
	return row
}

// Text masks free text, which may quote any value.
func Text(text string) string {
	if text == "" {
		return ""
	}
	return Masked
}

// JSON masks a whole document, if there is one.
func JSON(json []byte) []byte {
	if len(json) == 0 {
		return nil
	}
	return []byte(MaskedJSON)
}

// Signature is what is classified in a Go tool or workflow.
type Signature struct {
	In, Out, Errors Fields
	// Open is true if an output may have more fields than Out.
	Open bool
}

// Class returns the protection that its records need. A nil Signature classifies nothing.
func (s *Signature) Class() Class {
	if s == nil {
		return Public
	}
	return max(s.In.Class(), s.Out.Class(), s.Errors.Class())
}
