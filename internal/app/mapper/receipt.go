package mapper

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Receipt is what a binding's receipts look like.
type Receipt struct {
	Kind string
	// None is true if the binding has no receipts.
	None bool
	// Members are those that it has beside every receipt's.
	Members []string
	// Identity is nil if no rule file declares the intent.
	Identity []value.Column
}

// envelope is the part of a mapper that only receipts need.
type envelope struct {
	members          []string
	identity         []value.Column
	body, bodyBase64 []*node
	// content and contentBase64 are routed only if a path reads a blob's content.
	content, contentBase64 []*node
}

var (
	receiptMembers  = []string{"effect", "request_id", "attempt", "intent", "identity", "caused_by", "outcome", "captured_at"}
	responseMembers = []string{"status", "headers", "body", "body_base64", "json"}
	blobMembers     = []string{"ref", "size"}
	outcomes        = []string{string(effect.Done), string(effect.Refused), string(effect.NotTaken), string(effect.Unknown)}
)

// readReceiptPath gives a path into a receipt its real origin. It refuses one that no receipt can
// have, because the first to notice would otherwise be a write that parks.
func (m *mapper) readReceiptPath(key *manifest.Key, p *path) bool {
	impossible := func(step string, known []string) bool {
		key.Errorf("mapper.path.invalid", "no receipt has %q", p.text).
			WithHint("at %q there is only: %s", step, strings.Join(known, ", ")).Suggest(step, known)
		return false
	}
	switch steps := p.steps; {
	case len(steps) > 0 && !slices.Contains(m.members, steps[0]):
		return impossible(steps[0], m.members)
	case len(steps) == 1 && steps[0] == "content":
		p.origin, m.content, m.contentBase64 = wholeContent, m.nodes.route(inPayload, steps), m.nodes.route(inPayload, []string{"content_base64"})
	case len(steps) < 2:
	case steps[0] == "blob" && !slices.Contains(blobMembers, steps[1]):
		return impossible(steps[1], blobMembers)
	case steps[0] == "identity" && m.identity != nil:
		if names := value.ColumnNames(m.identity); !slices.Contains(names, steps[1]) {
			return impossible(steps[1], names)
		}
	case steps[0] != "response":
	case !slices.Contains(responseMembers, steps[1]):
		return impossible(steps[1], responseMembers)
	case steps[1] == "json":
		p.origin, p.steps = inResponse, steps[2:]
	case steps[1] == "headers":
		m.nodes.route(inPayload, steps[:2])[2].anyCase = true
	case steps[1] == "body" && len(steps) > 2:
		key.Errorf("mapper.path.invalid", "response.body is text, and has no fields").WithHint("its fields are under response.json")
		return false
	case steps[1] == "body":
		p.origin = wholeBody
	}
	return true
}

// knownType returns the type that a path always has, if the app alone settles that.
func (m *mapper) knownType(p *path) (value.Type, bool) {
	switch {
	case p.origin == inVariable:
		return p.variable.typ(), true
	case p.origin == wholeBody, p.origin == wholeContent, m.isAt(p, "outcome"), m.isAt(p, "blob", "ref"):
		return value.TypeText, true
	case m.isAt(p, "response", "status"), m.isAt(p, "blob", "size"):
		return value.TypeInt, true
	}
	for _, c := range m.identity {
		if m.isAt(p, "identity", c.Name) {
			return c.Type, true
		}
	}
	return 0, false
}

// isAt reports whether the path is this member of a receipt.
func (m *mapper) isAt(p *path, steps ...string) bool {
	return m.receipt && p.origin == inPayload && slices.Equal(p.steps, steps)
}

// response is a receipt's body, decoded and validated at most once for all mappers.
type response struct {
	decoded, captured bool
	text              string
	checked, valid    bool
}

// body returns the bytes that the provider sent, and whether the receipt has a body at all.
func (r *run) body(m *mapper, slots []found) (string, bool) {
	b := &r.response
	if b.decoded {
		return b.text, b.captured
	}
	b.decoded = true
	b.text, b.captured = eitherForm(m.body, m.bodyBase64, slots)
	return b.text, b.captured
}

// eitherForm returns bytes that a receipt holds as text, or in base64 if they are not UTF-8.
func eitherForm(text, encoded []*node, slots []found) (string, bool) {
	if raw, why := follow(encoded, slots); why == present && raw[0] == '"' {
		bytes, err := base64.StdEncoding.DecodeString(value.Unquote(raw))
		return string(bytes), err == nil
	} else if raw, why := follow(text, slots); why == present && raw[0] == '"' {
		return value.Unquote(raw), true
	}
	return "", false
}

// bodyJSON returns the body as a JSON document, which is "" if the body is empty.
func (r *run) bodyJSON(m *mapper, slots []found) (string, *diag.Error) {
	text, _ := r.body(m, slots)
	text = trimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if !r.response.checked {
		r.response.checked, r.response.valid = true, text == "" || json.Valid([]byte(text))
	}
	if !r.response.valid {
		return "", refuse(m.pos, "mapper.field.type", "response.json: the body is not JSON: %s", shorten(text))
	}
	return text, nil
}
