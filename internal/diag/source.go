package diag

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Pos is a place in a file. Line and Col count from 1, Col in characters; 0 means not known.
type Pos struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Col  int    `json:"column,omitempty"`
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.File == "":
		return fmt.Sprintf("line %d", p.Line)
	case p.Col == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col)
}

// Text reads a file as an editor saved it: a byte order mark is honoured and dropped, and
// all other bytes pass unchanged.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, encoding.BOMOverride(transform.Nop))
}

// Source is a file that errors can point into.
type Source struct {
	Name string
	Text string
}

// Errorf returns an error at a line and column of s, with that line as its excerpt.
func (s Source) Errorf(line, col int, code, format string, args ...any) *Error {
	e := New(code, format, args...).At(Pos{File: s.Name, Line: line, Col: col})
	n := 0
	for text := range strings.Lines(s.Text) {
		if n++; n == line {
			e.Excerpt = strings.TrimRight(text, "\r\n")
			break
		}
	}
	return e
}

// frame returns the printable part of a line around col, and a caret that lines up under col.
func frame(line string, col int) (excerpt, caret string) {
	const reach = 100
	runes := []rune(line)
	at := min(max(col-1, 0), len(runes))
	from := max(at-reach, 0)
	runes, at = runes[from:min(at+reach, len(runes))], at-from
	pad := []rune(strings.Repeat(" ", at))
	for i, r := range runes {
		switch {
		case r == '\t' && i < at:
			pad[i] = '\t'
		case r != '\t' && unicode.IsControl(r):
			runes[i] = unicode.ReplacementChar
		}
	}
	return string(runes), string(pad) + "^"
}
