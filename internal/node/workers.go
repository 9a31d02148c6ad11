package node

import "sync"

// workers keeps some goroutines between jobs. A new one grows its stack several times on the way
// through an attempt and its receipt, which costs as much as the rules do.
type workers struct {
	mu sync.Mutex
	// idle has each one's inbox. The last to come is the first to go, since its stack is still in the cache.
	idle      []chan func()
	dismissed bool
}

const maxIdleWorkers = 256

// spawn runs a job that Idle and Close wait for. Its caller is such a job, or the watch goroutine.
func (n *Node) spawn(job func()) {
	n.dispatcher.busy.Add(1)
	if inbox := n.workers.take(); inbox != nil {
		inbox <- job
	} else {
		go n.work(job)
	}
}

func (n *Node) work(job func()) {
	for inbox := make(chan func(), 1); job != nil; job = n.workers.await(inbox) {
		func() {
			defer n.dispatcher.done() // a tool may end its goroutine
			job()
		}()
	}
}

// take returns an idle worker's inbox, or nil.
func (w *workers) take() (inbox chan func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := len(w.idle) - 1; last >= 0 {
		inbox, w.idle = w.idle[last], w.idle[:last]
	}
	return inbox
}

// await returns a worker's next job, or nil if it is not needed.
func (w *workers) await(inbox chan func()) func() {
	w.mu.Lock()
	needed := !w.dismissed && len(w.idle) < maxIdleWorkers
	if needed {
		w.idle = append(w.idle, inbox)
	}
	w.mu.Unlock()
	if !needed {
		return nil
	}
	return <-inbox
}

func (w *workers) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, inbox := range w.idle {
		close(inbox)
	}
	w.idle, w.dismissed = nil, true
}
