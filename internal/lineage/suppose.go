package lineage

import (
	"time"

	"github.com/tarski/tarski/internal/app"
)

// Suppose maps a payload as a receipt of an intent, although no attempt brought it and no effect
// is settled by it. Its record would map otherwise when read again, so it must never be stored.
func (l *Lineage) Suppose(o Observation, intent, actor string, now time.Time) error {
	l.advance(now)
	r := l.observation(o, actor)
	mapped, err := l.program.Map(app.Observation{
		Kind: r.Kind, Payload: r.Payload, Head: r.Head, Time: r.Time,
		ID: r.ID, Actor: r.Actor, Lineage: l.name, Tenant: l.tenant, Intent: intent,
	})
	if err == nil {
		l.commit(r, mapped)
	}
	return err
}
