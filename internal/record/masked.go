package record

import "github.com/tarski/tarski/internal/classify"

// mask hides all of an entry that may repeat a classified value. Only an observation from outside
// says where its own are.
func (r *Record) mask(e Entry) Entry {
	if r.Class == classify.Public {
		return e
	}
	e.Real = new(e)
	if e.Detail = classify.Text(e.Detail); r.Transition != nil && r.Note == nil {
		e.Detail = r.Transition.Status.MaskedDetail()
	}
	switch {
	case r.Payload != nil && r.Transition == nil:
		e.Payload = r.Fields.Mask(e.Payload)
	case r.Payload != nil, r.Admission != nil, r.Run != nil, r.Note != nil && r.Note.Detail != "":
		e.Payload = classify.JSON(e.Payload)
	}
	return e
}

// Reveal implements classify.Revealer.
func (e *Entry) Reveal() {
	if e.Real != nil {
		*e = *e.Real
	}
}

// MaskedDetail is Detail as a classified lineage shows it. A gate that was shut before any attempt
// has seen nothing of the request, and names what is missing.
func (s Status) MaskedDetail() string {
	if s.Gated && s.Stamp == "" {
		return s.Detail
	}
	return classify.Text(s.Detail)
}
