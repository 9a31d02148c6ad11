package lineage

import (
	"time"

	"github.com/tarski/tarski/internal/app"
)

// Scheduler is the actor and the source of a schedule's observations.
const Scheduler = "schedule"

// Tick returns a schedule's observation for one calendar time. Its id names that time, so going
// over a time again appends nothing twice.
func Tick(s *app.Schedule, at time.Time) Observation {
	return Observation{Kind: s.Kind, Payload: s.Payload(at), ID: "schedule:" + s.Name + ":" + at.Format(time.RFC3339), Source: Scheduler}
}
