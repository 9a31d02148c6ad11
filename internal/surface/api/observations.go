package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/value"
)

const (
	// MaxObservationBytes bounds one append.
	MaxObservationBytes = 256 << 20
	maxObservations     = 2_000_000

	codeObservation = "observation.invalid"
	jsonSpace       = " \t\r\n"
)

// Observation describes what parseObservations takes.
type Observation struct {
	Kind    string          `json:"kind"`
	Payload json.RawMessage `json:"payload,omitempty"`
	ID      string          `json:"id,omitempty"`
	Source  string          `json:"source,omitempty"`
}

var observationMembers = []string{"kind", "payload", "id", "source"}

// batch is the observations of one text.
type batch struct {
	text         []byte
	observations []lineage.Observation
	// lines has the line that each starts on, and last the offset of the latest.
	lines []int
	last  int
	array bool
}

// parseObservations reads one object, an array of them, or several in a row, as in JSON Lines.
func parseObservations(text []byte) (*batch, error) {
	b := &batch{text: text}
	first := b.skipSpace(0)
	if first == len(text) {
		return nil, diag.New(codeObservation, "there is no observation in the request")
	}
	// Each has a kind. A large slice that is left to grow leaves four times its size in garbage.
	expected := min(bytes.Count(text, []byte(`"kind"`)), maxObservations)
	b.observations, b.lines = make([]lineage.Observation, 0, expected), make([]int, 0, expected)
	decoder := json.NewDecoder(bytes.NewReader(text))
	if b.array = text[first] == '['; b.array {
		_, _ = decoder.Token() // the bracket just seen
	}
	var raw json.RawMessage
	end := first
	for decoder.More() {
		if decoder.Decode(&raw) != nil {
			return nil, b.malformed(end)
		}
		end = int(decoder.InputOffset())
		if err := b.add(raw, end-len(raw)); err != nil {
			return nil, err
		}
	}
	if b.array {
		if _, err := decoder.Token(); err != nil {
			return nil, b.malformed(end)
		}
		end = int(decoder.InputOffset())
	}
	if b.skipSpace(end) < len(text) {
		return nil, b.malformed(end)
	}
	b.text = nil // the node copies the payloads, and then nothing keeps it
	return b, nil
}

func (b *batch) add(raw []byte, start int) error {
	if len(b.observations) == maxObservations {
		return diag.New("request.too_large", "one append may have at most %d observations", maxObservations).
			WithClass(diag.TooLarge).At(b.line(start))
	}
	if raw[0] != '{' {
		return diag.New(codeObservation, "an observation is an object, not %.40s", raw).At(b.line(start)).
			WithHint(`write {"kind": "…", "payload": {…}}`)
	}
	var o lineage.Observation
	var seen uint
	for key, member := range gjson.ParseBytes(raw).ForEach {
		name := value.Unquote(key.Raw)
		var err *diag.Error
		switch i := slices.Index(observationMembers, name); {
		case i < 0:
			err = diag.New(codeObservation, "an observation has no member %.40q", name).
				WithHint(`it has "kind", "payload", "id" and "source"; your own fields go in "payload"`).
				Suggest(name, observationMembers)
		case seen&(1<<i) != 0:
			err = diag.New(codeObservation, "the member %q is given twice", name)
		case name == "payload":
			seen |= 1 << i
			o.Payload = slices.Clip(b.text[start+member.Index:][:len(member.Raw)])
		default:
			seen |= 1 << i
			err = setMember(&o, name, member)
		}
		if err != nil {
			return err.At(b.line(start + key.Index))
		}
	}
	if o.Payload == nil {
		o.Payload = []byte("{}")
	}
	b.observations, b.lines, b.last = append(b.observations, o), append(b.lines, b.line(start).Line), start
	return nil
}

func setMember(o *lineage.Observation, name string, member gjson.Result) *diag.Error {
	var text string
	switch {
	case member.Type == gjson.String:
		text = value.Unquote(member.Raw)
	case name == "id" && member.Type == gjson.Number && !strings.ContainsAny(member.Raw, ".eE"):
		text = member.Raw
	case member.Type != gjson.Null:
		return diag.New(codeObservation, "%q must be a string, not %.40s", name, member.Raw)
	}
	// An id is remembered for good, and must not keep the whole observation in memory.
	switch text = strings.Clone(text); name {
	case "kind":
		o.Kind = text
	case "id":
		o.ID = text
	default:
		o.Source = text
	}
	return nil
}

// malformed finds the fault that comes after an offset. A Decoder's own offsets are not exact.
func (b *batch) malformed(after int) error {
	start := 0
	if !b.array {
		start = b.skipSpace(after)
	}
	fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(b.text[start:], new(json.RawMessage)))
	if !ok {
		return diag.New(codeObservation, "this is not JSON").At(b.line(start))
	}
	at := start + max(int(fault.Offset)-1, 0)
	pos, opening := b.line(at), b.line(start)
	pos.Col = 1 + utf8.RuneCount(b.text[bytes.LastIndexByte(b.text[:at], '\n')+1:at])
	if !b.array && pos.Line != opening.Line {
		// A line that was cut short shows only on the next one.
		return diag.New(codeObservation, "the observation that starts here is not JSON: on line %d, %w", pos.Line, fault).At(opening)
	}
	return diag.New(codeObservation, "this is not JSON: %w", fault).At(pos)
}

func (b *batch) skipSpace(offset int) int {
	return len(b.text) - len(bytes.TrimLeft(b.text[offset:], jsonSpace))
}

func (b *batch) line(offset int) diag.Pos {
	from, line := 0, 1
	if len(b.lines) > 0 && b.last <= offset {
		from, line = b.last, b.lines[len(b.lines)-1]
	}
	return diag.Pos{Line: line + bytes.Count(b.text[from:offset], []byte("\n"))}
}

// place gives a refusal the line of its observation.
func (b *batch) place(err error) error {
	refusal, ok := errors.AsType[*lineage.Refusal](err)
	if !ok {
		return err
	}
	placed := *refusal.Err
	if placed.Pos.File != "" {
		placed.Message += " (at " + placed.Pos.String() + ")"
	}
	placed.Excerpt = ""
	return placed.At(diag.Pos{Line: b.lines[refusal.Index]})
}
