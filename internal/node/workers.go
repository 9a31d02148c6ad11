package node

import "sync/atomic"

// workers keeps some goroutines between jobs. A new one grows its stack several times on the way
// through an attempt and its receipt, which costs as much as the rules do.
type workers struct {
	jobs chan func()
	idle atomic.Int32
}

const maxIdleWorkers = 256

// spawn runs a job that Idle and Close wait for. Its caller is such a job, or the watch goroutine.
func (n *Node) spawn(job func()) {
	n.dispatcher.busy.Add(1)
	select {
	case n.workers.jobs <- job:
	default:
		go n.work(job)
	}
}

func (n *Node) work(job func()) {
	w := &n.workers
	for job != nil {
		func() {
			defer n.dispatcher.done() // a tool may end its goroutine
			job()
		}()
		if job = nil; w.idle.Add(1) <= maxIdleWorkers {
			select {
			case job = <-w.jobs:
			case <-n.closed:
			}
		}
		w.idle.Add(-1)
	}
}
