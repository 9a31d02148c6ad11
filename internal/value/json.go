package value

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON libraries replace stray bytes and lone surrogates with U+FFFD, which would give two
// different orders one identity. Here a lone surrogate is held as its three-byte form (WTF-8)
// and a stray byte as itself, so that both come out as they went in.

// AppendJSON appends the value as JSON, losing nothing. See AppendQuoted.
func (v Value) AppendJSON(b []byte) []byte {
	switch v.typ {
	case TypeText:
		return AppendQuoted(b, v.text)
	case TypeInt:
		return strconv.AppendInt(b, v.Int(), 10)
	case TypeBool:
		return strconv.AppendBool(b, v.Bool())
	}
	format := byte('f')
	if size := math.Abs(v.Float()); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(b, v.Float(), format, -1, 64)
}

// MarshalJSON returns the value as JSON that is valid UTF-8. See Portable.
func (v Value) MarshalJSON() ([]byte, error) { return Portable(v.AppendJSON(nil)), nil }

// AppendObject appends a JSON object with one member for each name.
func AppendObject(b []byte, names []string, row Row) []byte {
	b = append(b, '{')
	for i, v := range row {
		if i > 0 {
			b = append(b, ',')
		}
		b = v.AppendJSON(append(AppendQuoted(b, names[i]), ':'))
	}
	return append(b, '}')
}

// AppendQuoted appends s as a JSON string. Bytes that are not UTF-8 are written as they are.
func AppendQuoted(b []byte, s string) []byte {
	return append(AppendEscaped(append(b, '"'), s), '"')
}

// AppendEscaped is AppendQuoted without the quotes.
func AppendEscaped(b []byte, s string) []byte {
	plain := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		// Two halves that were both escaped would read back as one character.
		surrogate := c == 0xED && (isHalf(s[i:], low) || isHalf(s[i:], high) && !isHalf(s[i+3:], low))
		if c >= ' ' && c != '"' && c != '\\' && !surrogate {
			continue
		}
		b = append(b, s[plain:i]...)
		if short := strings.IndexByte(escaped, c); short >= 0 {
			b = append(b, '\\', escapes[short])
		} else if surrogate {
			b = appendUnit(b, 0xD000|rune(s[i+1]&0x3F)<<6|rune(s[i+2]&0x3F))
			i += 2
		} else {
			b = appendUnit(b, rune(c))
		}
		plain = i + 1
	}
	return append(b, s[plain:]...)
}

// The halves of a surrogate pair, by the top of their second byte.
const high, low = 0xA0, 0xB0

func isHalf(s string, half byte) bool {
	return len(s) >= 3 && s[0] == 0xED && s[1]&0xF0 == half && s[2]&0xC0 == 0x80
}

const (
	escaped = "\"\\\n\r\t\b\f/"
	escapes = `"\nrtbf/`
)

func appendUnit(b []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// Unquote returns the text of a valid JSON string, given with its quotes.
func Unquote(quoted string) string {
	s := quoted[1 : len(quoted)-1]
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	b := make([]byte, 0, len(s))
	for {
		before, after, found := strings.Cut(s, `\`)
		b = append(b, before...)
		if !found {
			return string(b)
		}
		if after[0] != 'u' {
			b, s = append(b, escaped[strings.IndexByte(escapes, after[0])]), after[1:]
			continue
		}
		r := unit(after[1:])
		s = after[5:]
		if strings.HasPrefix(s, `\u`) {
			if pair := utf16.DecodeRune(r, unit(s[2:])); pair != utf8.RuneError {
				r, s = pair, s[6:]
			}
		}
		if utf16.IsSurrogate(r) {
			b = append(b, 0xED, 0x80|byte(r>>6&0x3F), 0x80|byte(r&0x3F))
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
}

func unit(s string) rune {
	n, _ := strconv.ParseUint(s[:4], 16, 16) // valid JSON has four hex digits here
	return rune(n)
}

// Portable makes JSON safe to print: each byte that is not UTF-8 becomes the escape \udcXX,
// where XX is the byte (the convention of Python's surrogateescape).
func Portable(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	out := make([]byte, 0, len(text)+16)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			out = appendUnit(out, 0xDC00|rune(text[0]))
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

// Encode is json.Marshal that leaves < > and & as they are, for people to read.
func Encode(v any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}
