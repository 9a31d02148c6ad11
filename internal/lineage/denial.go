package lineage

import (
	"encoding/json"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
)

// Denials is the lineage for the denials that cannot go where they were aimed. It is detached, so
// that nothing which goes through an app's lineages (schedules, plans, recovery) ever reads it.
const Denials = "_denials"

// KindDenied is the kind of a denial's record.
const KindDenied = "effect.denied"

// IsSystem reports whether a lineage is the runtime's own, and runs no app.
func IsSystem(name string) bool { return name == System || name == Denials }

// Denial is a request on the journaled seam that its principal had no authority for. It keeps none of the input.
type Denial struct {
	Principal string      `json:"principal"`
	Action    access.Verb `json:"action"`
	// Subject is the tool, workflow or signal.
	Subject string `json:"subject,omitempty"`
	Lineage string `json:"lineage"`
	// Unrecorded counts the principal's denials since its last record that came too fast to have their own.
	Unrecorded int `json:"unrecorded,omitempty"`
}

// RecordDenial writes a denial. No mapper sees it.
func (l *Lineage) RecordDenial(d Denial, now time.Time) {
	l.advance(now)
	r := l.record(KindDenied)
	r.Actor = d.Principal
	r.Payload, _ = json.Marshal(d) // it has only strings and numbers
	l.commit(r, app.Mapped{})
}
