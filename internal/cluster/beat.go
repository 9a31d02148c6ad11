package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// A member beats so many times in a lease: usually, and at most while something is on the move.
const (
	usualBeats   = 20
	hurriedBeats = 200
)

func (m *Member) run() {
	for reached := true; ; {
		unsettled, err := m.beat(m.life)
		switch {
		case m.life.Err() != nil:
			return
		case err != nil && reached:
			m.Logger.Error("the database cannot be reached; nothing starts until it can", "error", err)
		case err == nil && !reached:
			m.Logger.Info("the database can be reached again")
		}
		reached = err == nil
		if m.Host.Contact(reached); unsettled {
			m.hurry()
		}
		select {
		case <-m.hurried:
			time.Sleep(m.Lease / hurriedBeats)
		case <-time.After(m.Lease / usualBeats):
		case <-m.life.Done():
			return
		}
	}
}

// beat renews the lease, and takes one step towards this member's part of the shards and queues.
// It reports whether more steps are to come.
func (m *Member) beat(ctx context.Context) (unsettled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, m.Lease/2)
	defer cancel()
	last := m.view.Load()
	next := *last
	next.stale = make(chan struct{})
	defer func() {
		m.view.Store(&next)
		close(last.stale)
	}()

	m.describe(last)
	asked := time.Now()
	v, err := m.renew(ctx)
	if err != nil {
		return false, err
	}
	next = *v
	m.wire.keep(v)
	if v.member(m.id) == nil {
		m.Logger.Warn("this node was silent for longer than its lease, and its shards have gone to others; it joins again")
		m.id, m.ledger = 0, ledger{}
		m.until.Store(&time.Time{})
		m.reconcile(v)
		m.describe(v) // with an empty ledger, that gives up every share
		return true, nil
	}
	// What has been lost must be known before the lease counts again.
	m.reconcile(v)
	until := asked.Add(m.Lease - m.Lease/10)
	m.until.Store(&until)
	shares, short := m.ledger.confirm(v)
	m.Host.Allow(shares)

	for _, p := range m.watch.silent(v, asked, time.Now(), m.Lease) {
		m.Logger.Warn("a node has been silent for its whole lease, and is expelled", "node", p.ID, "host", p.Host, "pid", p.PID)
		err, short = errors.Join(err, m.Store.Expel(ctx, p.ID, p.Count)), true
	}
	moving, failed := m.balance(ctx, v)
	return short || moving, errors.Join(err, failed)
}

// describe brings the member's own note up to date.
func (m *Member) describe(v *view) {
	n := &m.self
	n.Session, n.Wanting, n.Leaving = int(m.session.Load()), m.wanting.Load(), m.leaving.Load()
	n.Turn = int(time.Since(m.began) / (m.Lease / 5))
	if n.Session == 0 {
		return
	}
	n.Generation = int(m.generation.Load())
	n.Recovered = m.recovered() // first, so that the strays of all those shards are in the count
	n.Strays = m.strays.count(v, time.Now())
	// What is given up must be out of use, and its last use counted, before the others hear of it.
	m.Host.Allow(m.ledger.offer(v, m.Host.Uses()))
	n.Stakes = m.ledger.stakes(m.Host.Uses())
}

func (m *Member) renew(ctx context.Context) (*view, error) {
	said, err := json.Marshal(&m.self)
	if err != nil {
		return nil, err
	}
	if m.id == 0 {
		// If this lands unknown to us, the member that it makes must be one that nobody counts on.
		bare, err := json.Marshal(note{Host: m.self.Host, PID: m.self.PID, Lease: m.Lease})
		if err != nil {
			return nil, err
		}
		if m.id, err = m.Store.Join(ctx, bare); err != nil {
			m.id = 0
			return nil, err
		}
	}
	m.count++
	roster, err := m.Store.Beat(ctx, m.id, m.count, said)
	if err != nil {
		return nil, err
	}
	return viewOf(m.id, &roster)
}
