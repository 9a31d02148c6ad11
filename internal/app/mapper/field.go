package mapper

import (
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/value"
)

// Field is one place in a payload, written as a mapper's paths are.
type Field struct {
	text  string
	route []*node
}

// ReadField returns the field that a key names, or nil.
func ReadField(key *manifest.Key) *Field {
	text := key.Word("")
	if text == "" {
		return nil
	}
	steps, hint := split(strings.TrimPrefix(text, "$."))
	if hint != "" {
		key.Errorf("mapper.path.invalid", "%q is not a path", text).WithHint("%s", hint)
		return nil
	}
	return &Field{text, new(tree).route(inPayload, steps)}
}

func (f *Field) String() string { return f.text }

// Label returns the text or the number that a compact JSON payload has there, or "".
func (f *Field) Label(payload []byte) string {
	slots := make([]found, len(f.route))
	f.route[0].scan(string(payload), slots)
	switch raw, why := follow(f.route, slots); {
	case why != present:
	case raw[0] == '"':
		return strings.Clone(value.Unquote(raw))
	case isNumber(raw):
		return strings.Clone(raw)
	}
	return ""
}

// bodyReader finds a receipt's outcome and body, as a mapper would.
var bodyReader, outcomeRoute = func() (*mapper, []*node) {
	m := &mapper{}
	m.findBody()
	return m, m.nodes.route(inPayload, []string{"outcome"})
}()

// DoneBody returns the body of an HTTP receipt, and whether its outcome is done.
func DoneBody(receipt []byte) (body string, done bool) {
	slots := make([]found, bodyReader.nodes.size)
	outcomeRoute[0].scan(trimSpace(string(receipt)), slots)
	if raw, why := follow(outcomeRoute, slots); why != present || raw != `"done"` {
		return "", false
	}
	body, _ = new(run).body(bodyReader, slots)
	return strings.TrimPrefix(body, "\uFEFF"), true
}

func (m *mapper) findBody() {
	m.body = m.nodes.route(inPayload, []string{"response", "body"})
	m.bodyBase64 = m.nodes.route(inPayload, []string{"response", "body_base64"})
}
