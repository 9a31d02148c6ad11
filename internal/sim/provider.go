package sim

import (
	"io"
	"net/http"
	"os"
	"time"
)

// provider is the outside service. It does its work the moment that a request arrives, and only answers are slow.
type provider struct {
	*world
	deeds map[errand]*deed
}

// errand is one thing that the provider may be asked to do. It has no effect's id, so a repeat is seen even under another.
type errand struct {
	*route
	subject string
}

// deed is what has come of an errand.
type deed struct {
	errand
	// done counts the times that it was carried out.
	done int
	// Its idempotency key was first kept at keptAt, and admitted when so much time was hidden.
	keptKey        string
	keptAt, hidden time.Duration
}

// request is one arrival at the provider.
type request struct {
	*deed
	effect, key string
	from        *process
	// status is that of the answer, or 0 for a reset. A sender waits for it until its deadline.
	status             int
	answerAt, deadline time.Time
	// again is true if the deed had been done before, and anew if this request did it.
	again, anew bool
}

func newProvider(w *world) provider {
	return provider{world: w, deeds: map[errand]*deed{}}
}

func (p provider) done(e errand) bool { return p.deeds[e] != nil && p.deeds[e].done > 0 }

func (p provider) receive(r *request, key errand) {
	if p.deeds[key] == nil {
		p.deeds[key] = &deed{errand: key}
		if e := p.disk.effects[r.effect]; e != nil {
			p.deeds[key].hidden = e.hidden
		}
	}
	r.deed = p.deeds[key]
	r.again = r.done > 0
	if p.decide(r) && !p.remembers(r) {
		r.done, r.keptKey, r.keptAt, r.anew = r.done+1, r.key, p.clock.elapsed(), true
	}
	p.note("provider: %s %s for %s from %s: done %t, answers %d in %s", r.name, r.subject, r.effect, r.from.name, r.anew, r.status, time.Until(r.answerAt))
	p.on.received.tell(r)
}

// remembers reports whether a request's key still guards its deed. No node can keep to a window by a clock that hides
// time from it, so the window is that much longer.
func (p provider) remembers(r *request) bool {
	return r.key != "" && r.key == r.keptKey && p.clock.elapsed()-r.keptAt <= keyWindow+p.clock.hidden()-r.hidden
}

// decide sets a request's answer, and reports whether it is carried out.
func (p provider) decide(r *request) (taken bool) {
	r.status, r.answerAt = http.StatusOK, time.Now().Add(p.upTo(150*time.Millisecond))
	switch {
	case p.strikes(ResetConnection):
		r.status = 0
		return p.chance(0.5)
	case p.strikes(DroppedAnswer):
		r.answerAt = r.deadline.Add(time.Hour)
		return p.chance(0.7)
	case p.strikes(LateAnswer):
		r.answerAt = r.answerAt.Add(time.Second + p.upTo(timeout))
	}
	switch {
	case p.strikes(ServerError):
		r.status = http.StatusInternalServerError
		return p.chance(0.5)
	case p.strikes(Throttled):
		r.status = http.StatusTooManyRequests
	case r.queue != "" && p.strikes(RejectedCredential):
		r.status = http.StatusUnauthorized
	case p.chance(0.05):
		r.status = http.StatusBadRequest
	}
	return r.status == http.StatusOK
}

// open reports whether the provider has yet to answer, and the sender has not hung up.
func (r *request) open() bool {
	now := time.Now()
	return !r.from.dead() && now.Before(r.answerAt) && now.Before(r.deadline)
}

// await returns once the sender has the answer, or knows that it will get none.
func (r *request) await() error {
	wait := time.Until(r.answerAt)
	r.from.sleep(min(wait, time.Until(r.deadline)))
	switch {
	case !r.from.step():
		return errDead
	case r.answerAt.After(r.deadline):
		return os.ErrDeadlineExceeded
	case r.status == 0:
		return io.ErrUnexpectedEOF
	}
	return nil
}
