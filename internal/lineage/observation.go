package lineage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

const (
	maxKindLength      = 200
	maxLabelLength     = 1024
	maxUnmappedPayload = 1 << 20
)

// Observation is something that happened outside.
type Observation struct {
	Kind string
	// Payload is JSON.
	Payload []byte
	// ID, unless empty, makes a repeat in the same lineage a duplicate.
	ID     string
	Source string
	// Form is true if Payload is the fields of a form, which has only text.
	Form bool
	// Fields are classified by its sender, beside those that mappers classify.
	Fields classify.Fields

	mark string
}

// Check fails with a *Refusal unless every observation may be appended from outside. It makes the
// payloads compact. It needs no lineage, so it can run before one is locked.
func (p *Program) Check(batch []Observation) error {
	for i := range batch {
		if err := p.check(&batch[i]); err != nil {
			return &Refusal{Index: i, Err: err}
		}
	}
	return nil
}

func (p *Program) check(o *Observation) *diag.Error {
	const invalid = "observation.invalid"
	odd := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == utf8.RuneError }
	switch {
	case o.Kind == "":
		return diag.New(invalid, `the observation has no "kind"`)
	case len(o.Kind) > maxKindLength || strings.ContainsFunc(o.Kind, odd):
		return diag.New(invalid, "the kind %.220q is not a word of at most %d bytes", o.Kind, maxKindLength)
	case len(o.ID) > maxLabelLength || len(o.Source) > maxLabelLength:
		return diag.New(invalid, "an id or source has at most %d bytes", maxLabelLength)
	case p.Owns(o.Kind):
		return diag.New("observation.kind.reserved", "only the runtime records observations of kind %q", o.Kind)
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(o.Payload)))
	if err := json.Compact(compact, o.Payload); err != nil {
		return diag.New(invalid, "the payload is not JSON: %w", err)
	}
	o.Payload = compact.Bytes()
	return nil
}

func (l *Lineage) remember(r *record.Record) {
	content := contentOf(r)
	l.seen.enter(r.ID, r.Head, content[:])
}

// repeats reports a record as a duplicate if its id has been seen, and refuses it if that was with other content.
func (l *Lineage) repeats(r *record.Record) (Appended, *diag.Error) {
	first, content := l.seen.find(r.ID)
	if first != 0 && [16]byte(content) != contentOf(r) {
		return Appended{}, diag.New("observation.id.conflict", "the id %q was used at head %d for another kind or payload", r.ID, first).
			WithClass(diag.Conflict).WithHint("an id names one observation for good; give this one an id of its own")
	}
	return Appended{Head: first, Duplicate: first != 0}, nil
}

func contentOf(r *record.Record) [16]byte {
	if r.Run != nil {
		return fingerprint(r.Kind+" "+r.Run.Name, r.Run.Data)
	}
	return fingerprint(r.Kind, r.Payload)
}

// fingerprint is the same for payloads that differ only in the order of members or in escapes,
// as those of a sender that retries from a map do.
func fingerprint(kind string, payload []byte) [16]byte {
	b := append(make([]byte, 0, len(kind)+1+len(payload)), kind...)
	sum := sha256.Sum256(appendCanonical(append(b, 0), gjson.ParseBytes(payload), 32))
	return [16]byte(sum[:])
}

// appendCanonical looks only so deep, since each level is scanned again.
func appendCanonical(b []byte, v gjson.Result, depth int) []byte {
	if v.Type == gjson.String {
		return value.AppendQuoted(b, value.Unquote(v.Raw))
	}
	if v.Type != gjson.JSON || depth == 0 {
		return append(b, v.Raw...)
	}
	type member struct {
		name  string
		value gjson.Result
	}
	members := make([]member, 0, 8)
	for key, element := range v.ForEach {
		m := member{value: element}
		if key.Type == gjson.String {
			m.name = value.Unquote(key.Raw)
		}
		members = append(members, m)
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.name, b.name) })
	b = append(b, v.Raw[0])
	for _, m := range members {
		b = append(appendCanonical(value.AppendQuoted(b, m.name), m.value, depth-1), ',')
	}
	return append(b, ';')
}
