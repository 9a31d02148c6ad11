package postgres

import (
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// watched is a connection that closes itself when it is waited on and no byte moves for too long.
// Unlike a deadline for the whole call, that suits a value of any size on a link of any speed.
type watched struct {
	net.Conn
	limit   time.Duration
	timer   *time.Timer
	waiting atomic.Int32
	silent  atomic.Bool
}

func watch(conn net.Conn, limit time.Duration) *watched {
	w := &watched{Conn: conn, limit: limit}
	w.timer = time.AfterFunc(limit, func() {
		if w.waiting.Load() > 0 {
			w.silent.Store(true)
			_ = conn.Close() // whoever waits reports it
		}
	})
	return w
}

func (w *watched) Read(b []byte) (int, error) { return w.await(w.Conn.Read, b) }

func (w *watched) Write(b []byte) (written int, err error) {
	for piece := range slices.Chunk(b, 256<<10) {
		n, err := w.await(w.Conn.Write, piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *watched) await(move func([]byte) (int, error), b []byte) (int, error) {
	w.timer.Reset(w.limit)
	w.waiting.Add(1)
	n, err := move(b)
	w.waiting.Add(-1)
	if err != nil && w.silent.Load() {
		err = fmt.Errorf("the database has been silent for %v", w.limit)
	}
	return n, err
}
