package egress

import (
	"slices"
	"sync"
	"time"
)

// A request that meets the server's close on its way has an unknown outcome. A probe sees only a
// close that has arrived, so the pool also keeps clear of the moments at which one may be on its way.
const (
	// idleUnsafe, for requests that cannot be repeated, is under every common server's idle timeout.
	idleUnsafe = 900 * time.Millisecond
	idleSafe   = 30 * time.Second
	// settle is how long a connection must outlive its response to show that an origin keeps them
	// open. Some servers close after each response without saying so.
	settle = 35 * time.Millisecond
	// shun is how long such an origin gets a new connection for every request.
	shun = 5 * time.Second
	// memory is how long anything else learnt of an origin is kept.
	memory  = 10 * time.Minute
	maxIdle = 1024
)

// pool holds idle connections. The zero pool is ready for use.
type pool struct {
	mu      sync.Mutex
	origins map[Origin]*peer
	idle    int
	sweeper *time.Timer
	closed  bool
}

// peer is one origin's idle connections, oldest first, and what is known of its habits.
type peer struct {
	conns     []*conn
	lastUsed  time.Time
	keepsOpen bool
	// limit bounds idleness, until limitEnds.
	limit     time.Duration
	limitEnds time.Time
}

// take returns a connection that is as sure to be open as can be, or nil.
func (p *pool) take(o Origin, repeatable bool) *conn {
	limit := idleUnsafe
	if repeatable {
		limit = idleSafe
	}
	for {
		p.mu.Lock()
		now := time.Now()
		at := p.origins[o]
		if at == nil || len(at.conns) == 0 {
			p.mu.Unlock()
			return nil
		}
		last := len(at.conns) - 1
		c, keepsOpen := at.conns[last], at.keepsOpen
		at.conns = slices.Delete(at.conns, last, last+1)
		p.idle--
		if now.Before(at.limitEnds) {
			limit = min(limit, at.limit)
		}
		p.mu.Unlock()

		switch {
		case now.Sub(c.idleSince) >= min(limit, c.maxIdle):
		case keepsOpen && c.quiet():
			return c
		case !keepsOpen && c.quietUntil(c.idleSince.Add(settle)):
			p.mu.Lock()
			at.keepsOpen = true
			p.mu.Unlock()
			return c
		default:
			p.learn(at, c)
		}
		c.close()
	}
}

// learn notes that the server closed c, so that others are used well before that age.
func (p *pool) learn(at *peer, c *conn) {
	now := time.Now()
	age := now.Sub(c.idleSince)
	p.mu.Lock()
	defer p.mu.Unlock()
	at.keepsOpen = false
	// Under this age, waiting out settle would itself lead up to the close.
	if c.served == 1 && age < 2*settle {
		at.limit, at.limitEnds = 0, now.Add(shun)
	} else {
		at.limit, at.limitEnds = max(age/2, settle), now.Add(memory)
	}
}

func (p *pool) put(c *conn) {
	c.served++
	c.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.idle >= maxIdle {
		c.close()
		return
	}
	if p.origins == nil {
		p.origins = map[Origin]*peer{}
		p.sweeper = time.AfterFunc(idleSafe, p.sweep)
	}
	at := p.origins[c.origin]
	if at == nil {
		at = &peer{}
		p.origins[c.origin] = at
	}
	at.conns, at.lastUsed = append(at.conns, c), c.idleSince
	p.idle++
}

// sweep drops what has gone unused, and stops running when nothing is left.
func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for o, at := range p.origins {
		at.conns = slices.DeleteFunc(at.conns, func(c *conn) bool {
			if time.Since(c.idleSince) < idleSafe {
				return false
			}
			c.close()
			p.idle--
			return true
		})
		if time.Since(at.lastUsed) > memory {
			delete(p.origins, o)
		}
	}
	if len(p.origins) == 0 {
		p.origins = nil
	} else {
		p.sweeper.Reset(idleSafe)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, at := range p.origins {
		for _, c := range at.conns {
			c.close()
		}
	}
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.origins, p.idle, p.closed = nil, 0, true
}
