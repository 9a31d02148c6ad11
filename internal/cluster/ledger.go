package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/queue"
)

// A queue's slots, and the tokens of its burst, are shared out with no lock. A member uses no more
// than the stake that the store has for it. To use more it first raises its stake, then reads the
// others', and takes what they leave. Of two that do so at once at least one sees the other, so
// what is in use never passes the whole. A dead member's stake stands until it is expelled.

// stake is what a member says of one queue.
type stake struct {
	Demand      int `json:"demand,omitempty"`
	Concurrency int `json:"concurrency"`
	Slots       int `json:"slots,omitempty"`
	// Tokens is out of Burst.
	Tokens int           `json:"tokens,omitempty"`
	Burst  int           `json:"burst,omitempty"`
	Owed   time.Duration `json:"owed,omitempty"`
	Queued int           `json:"queued,omitempty"`
	Full   bool          `json:"full,omitempty"`
}

// ledger has this member's side of each queue.
type ledger struct {
	accounts map[string]*account
	// others are the members that had sessions when last seen. sure is true if the notes have told of
	// every stray since the last of those went.
	others []int64
	sure   bool
}

type account struct {
	// fair is the member's due, wanted as much of that as seemed free, and using what the scheduler may use.
	fair, wanted, using queue.Share
	demand              int
	// holders are the others who had tokens when last seen, and repaid is when the starts of those
	// who have gone since will surely have been earned back.
	holders []int64
	repaid  time.Time
}

// offer works out the member's fair part of each queue, and returns its shares, cut down to that.
func (l *ledger) offer(v *view, uses map[string]queue.Use) map[string]queue.Share {
	shares, accounts := make(map[string]queue.Share, len(uses)), make(map[string]*account, len(uses))
	for name, use := range uses {
		a := cmp.Or(l.accounts[name], &account{})
		whole := use.Limits
		for _, p := range v.members {
			if s, has := p.Stakes[name]; has && p.ID != v.self {
				whole.Concurrency = min(whole.Concurrency, s.Concurrency)
			}
		}
		freeSlots, freeTokens := v.free(name, whole)
		a.demand, a.fair = use.Demand, queue.Share{
			Of:     whole,
			Slots:  v.fairPart(name, v.slots(name, whole.Concurrency), use.Demand, func(s stake) int { return s.Slots }),
			Tokens: v.fairPart(name, whole.Burst, use.Demand, func(s stake) int { return s.Tokens }),
		}
		a.wanted = queue.Share{Of: whole, Slots: min(a.fair.Slots, freeSlots), Tokens: min(a.fair.Tokens, freeTokens)}
		if a.using.Of.Burst != whole.Burst {
			a.using.Tokens = 0 // they were parts of another whole
		}
		a.using = queue.Share{Of: whole, Slots: min(a.using.Slots, a.wanted.Slots), Tokens: min(a.using.Tokens, a.wanted.Tokens), Others: v.depth(name)}
		shares[name], accounts[name] = a.using, a
	}
	l.accounts = accounts
	return shares
}

// stakes returns what to tell the others, given the uses since the shares were cut down.
func (l *ledger) stakes(uses map[string]queue.Use) map[string]stake {
	stakes := make(map[string]stake, len(l.accounts))
	for name, a := range l.accounts {
		use := uses[name]
		stakes[name] = stake{
			Demand: a.demand, Concurrency: cmp.Or(use.Limits.Concurrency, a.wanted.Of.Concurrency), Slots: max(a.wanted.Slots, use.Running),
			Tokens: a.wanted.Tokens, Burst: a.wanted.Of.Burst, Owed: use.Owed, Queued: use.Depth.Queued, Full: use.Depth.Full,
		}
	}
	return stakes
}

// confirm returns the shares that a view with those stakes in it allows, and whether work is
// waiting for a share that is on its way.
func (l *ledger) confirm(v *view) (shares map[string]queue.Share, short bool) {
	shares = make(map[string]queue.Share, len(l.accounts))
	gone := func(id int64) bool { return v.member(id) == nil }
	l.sure, l.others = !v.uncounted || l.sure && !slices.ContainsFunc(l.others, gone), nil
	for _, p := range v.those(func(p *member) bool { return p.Session != 0 }) {
		l.others = append(l.others, p.ID)
	}
	for name, a := range l.accounts {
		whole := a.wanted.Of
		if slices.ContainsFunc(a.holders, gone) {
			a.repaid = time.Now().Add(whole.Interval * time.Duration(whole.Burst))
		}
		freeSlots, freeTokens := v.free(name, whole)
		if !l.sure {
			freeSlots = min(freeSlots, a.using.Slots)
		}
		a.using = queue.Share{Of: whole, Slots: min(a.wanted.Slots, freeSlots), Tokens: min(a.wanted.Tokens, freeTokens), Owed: max(time.Until(a.repaid), 0)}
		a.holders, a.using.Others = a.holders[:0], v.depth(name)
		for _, p := range v.members {
			if s := p.Stakes[name]; p.ID != v.self && (s.Tokens > 0 || s.Owed > 0) {
				a.holders, a.using.Owed = append(a.holders, p.ID), max(a.using.Owed, s.Owed)
			}
		}
		shares[name] = a.using
		short = short || a.demand > 0 && serves(a.fair) && !serves(a.using)
	}
	return shares, short
}

func serves(s queue.Share) bool { return s.Slots > 0 && (s.Tokens > 0 || s.Of.Burst == 0) }

// free returns what the others' stakes leave of a whole.
func (v *view) free(name string, whole queue.Limits) (slots, tokens int) {
	slots, tokens = v.slots(name, whole.Concurrency), whole.Burst
	for _, p := range v.members {
		if s := p.Stakes[name]; p.ID != v.self {
			if slots -= s.Slots; s.Tokens > 0 {
				tokens -= (s.Tokens*whole.Burst + s.Burst - 1) / s.Burst
			}
		}
	}
	return max(slots, 0), max(tokens, 0)
}

// depth returns what the others have queued.
func (v *view) depth(name string) (d queue.Depth) {
	for _, p := range v.members {
		if s := p.Stakes[name]; p.ID != v.self {
			d.Queued, d.Full = d.Queued+s.Queued, d.Full || s.Full
		}
	}
	return d
}

// fairPart returns this member's part of a whole. Demands are met evenly, as far as they go, and
// by turns if there is not one unit for each. What is left over is spread, so that a member with
// new work seldom has to ask, and stays where it is if it does not go round.
func (v *view) fairPart(name string, whole, demand int, holds func(stake) int) int {
	type claim struct {
		id                 int64
		demand, held, part int
	}
	var all, waiting []*claim
	for _, p := range v.members {
		s, has := p.Stakes[name]
		if p.ID == v.self {
			s.Demand, has = demand, true
		}
		if c := (&claim{id: p.ID, demand: s.Demand, held: holds(s)}); has && p.executes() {
			if all = append(all, c); c.demand > 0 {
				waiting = append(waiting, c)
			}
		}
	}
	if len(waiting) > whole {
		first := v.members[0].Turn % len(waiting)
		waiting = slices.Concat(waiting[first:], waiting[:first])[:whole]
	}
	slices.SortStableFunc(waiting, func(a, b *claim) int { return cmp.Compare(a.demand, b.demand) })
	for i, c := range waiting {
		c.part = min(c.demand, whole/(len(waiting)-i))
		whole -= c.part
	}
	slices.SortStableFunc(all, func(a, b *claim) int { return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(b.held, a.held)) })
	for i, c := range all {
		if c.id == v.self {
			return c.part + (whole+len(all)-1-i)/len(all)
		}
	}
	return 0
}
