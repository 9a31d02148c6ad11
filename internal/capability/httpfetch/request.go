package httpfetch

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// request is what admission freezes, as the JSON of effect.Request.Input. It holds no credential.
type request struct {
	method, url string
	headers     []egress.Field
	body        string
	// key is the idempotency key, which is also among the headers.
	key      string
	outcomes outcomes
	toBlob   bool
}

func invalid(format string, args ...any) *diag.Error {
	return diag.New(egress.CodeInvalid, format, args...)
}

func (r *request) encode() []byte {
	b := make([]byte, 0, 128+len(r.url)+64*len(r.headers)+len(r.body)*5/4+len(r.key))
	b = value.AppendQuoted(append(b, `{"method":`...), r.method)
	b = value.AppendQuoted(append(b, `,"url":`...), r.url)
	b = appendFields(append(b, `,"headers":`...), r.headers)
	if r.body != "" {
		b = appendBody(b, r.body)
	}
	if r.key != "" {
		b = value.AppendQuoted(append(b, `,"idempotency_key":`...), r.key)
	}
	if r.toBlob {
		b = append(b, `,"response":"blob"`...)
	}
	if len(r.outcomes) > 0 {
		b = append(b, `,"outcomes":{`...)
		for _, status := range slices.Sorted(maps.Keys(r.outcomes)) {
			b = value.AppendQuoted(appendName(b, strconv.Itoa(status)), string(r.outcomes[status]))
		}
		b = append(b, '}')
	}
	return append(b, '}')
}

// appendFields appends headers as a JSON object.
func appendFields(b []byte, fields []egress.Field) []byte {
	b = append(b, '{')
	for _, f := range fields {
		b = value.AppendQuoted(appendName(b, f.Name), f.Value)
	}
	return append(b, '}')
}

func sortFields(fields []egress.Field) {
	slices.SortFunc(fields, func(a, b egress.Field) int { return strings.Compare(a.Name, b.Name) })
}

// appendName starts a member of the object that b ends in.
func appendName(b []byte, name string) []byte {
	if b[len(b)-1] != '{' {
		b = append(b, ',')
	}
	return append(value.AppendQuoted(b, name), ':')
}

// appendBody appends the member body, or body_base64 for bytes that are not UTF-8.
func appendBody(b []byte, body string) []byte {
	if utf8.ValidString(body) {
		return value.AppendQuoted(append(b, `,"body":`...), body)
	}
	return append(base64.StdEncoding.AppendEncode(append(b, `,"body_base64":"`...), []byte(body)), '"')
}

var unreadable = effect.Result{Outcome: effect.Refused, Code: egress.CodeInvalid, Detail: "the stored request cannot be read"}

func decodeRequest(input []byte) (r request, ok bool) {
	text := string(input)
	if !gjson.Valid(text) {
		return r, false
	}
	ok = true
	for name, member := range gjson.Parse(text).ForEach {
		switch name.Str {
		case "method":
			r.method = member.Str
		case "url":
			r.url = member.Str
		case "headers":
			r.headers = make([]egress.Field, 0, 4)
			for name, member := range member.ForEach {
				r.headers = append(r.headers, egress.Field{Name: name.Str, Value: scalarText(member)})
			}
		case "body":
			r.body = member.Str
		case "body_base64":
			body, err := base64.StdEncoding.DecodeString(member.Str)
			r.body, ok = string(body), err == nil
		case "idempotency_key":
			r.key = scalarText(member)
		case "response":
			r.toBlob = member.Str == "blob"
		case "outcomes":
			r.outcomes = outcomes{}
			for status, class := range member.ForEach {
				r.outcomes[int(status.Int())] = effect.Outcome(class.Str)
			}
		}
	}
	return r, ok && r.method != "" && r.url != ""
}

// scalarText returns a JSON string's exact bytes, and any other value as it is spelt.
func scalarText(v gjson.Result) string {
	if v.Type == gjson.String {
		return value.Unquote(v.Raw)
	}
	return v.Raw
}
