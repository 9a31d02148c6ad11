package mapper

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/value"
)

// Convert returns a JSON value as a value of the type, if it is exactly one.
func Convert(raw string, typ value.Type) (value.Value, bool) {
	switch {
	case typ == value.TypeText && raw[0] == '"':
		return value.Text(value.Unquote(raw)), true
	case typ == value.TypeBool && (raw == "true" || raw == "false"):
		return value.Bool(raw == "true"), true
	case typ == value.TypeInt && isNumber(raw):
		n, ok := exactInt(raw)
		return value.Int(n), ok
	case typ == value.TypeFloat && isNumber(raw):
		if f, err := strconv.ParseFloat(raw, 64); err == nil {
			return value.Float(f), true
		}
	}
	return value.Value{}, false
}

// convert is Convert, except that a form, which has only text, may spell a number or a bool as JSON does.
func (r *run) convert(raw string, typ value.Type) (value.Value, bool) {
	if r.Form && typ != value.TypeText && raw[0] == '"' {
		if text := value.Unquote(raw); json.Valid([]byte(text)) && text == trimSpace(text) {
			raw = text
		}
	}
	return Convert(raw, typ)
}

func isNumber(raw string) bool { return raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' }

// exactInt returns a JSON number that is a 64-bit integer, however it is spelt. It works on the
// digits, because a float would round them and a big number would expand 1e999999999.
func exactInt(raw string) (int64, bool) {
	if n, err := strconv.ParseInt(raw, 10, 64); err == nil {
		return n, true
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(raw), "e")
	sign := ""
	if mantissa[0] == '-' {
		sign, mantissa = "-", mantissa[1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return 0, true
	}
	power, _ := strconv.ParseInt(exponent, 10, 32) // none gives 0, and a huge one is clamped
	zeros := power + int64(len(digits)-len(significant)-len(fraction))
	if zeros < 0 || zeros > 18 {
		return 0, false
	}
	n, err := strconv.ParseInt(sign+significant+strings.Repeat("0", int(zeros)), 10, 64)
	return n, err == nil
}

// compact returns JSON without the space between its tokens. Every other byte is kept.
func compact(raw string) (string, bool) {
	var b bytes.Buffer
	err := json.Compact(&b, []byte(raw))
	return b.String(), err == nil
}

// shorten returns the start of a value, fit for a message.
func shorten(s string) string { return printable(s, 60) }

func printable(s string, most int) string {
	var b strings.Builder
	for i, r := range s {
		switch {
		case i >= most:
			return b.String() + "…"
		case strconv.IsPrint(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
