package queue

import "container/heap"

// key orders a line, lowest first.
type key struct{ major, minor int64 }

// node is its owner's place in at most one line.
type node[T any] struct {
	key
	tie        string // orders equal keys
	owner      *T
	line       *line[T]
	prev, next *node[T]
	index      int // in the line's strays; -1 in its run
}

func (n *node[T]) before(m *node[T]) bool {
	if n.major != m.major {
		return n.major < m.major
	}
	if n.minor != m.minor {
		return n.minor < m.minor
	}
	return n.tie < m.tie
}

// line is a priority queue for keys that mostly come in order, as turns, admissions and expiries
// do. Those join a linked run in constant time; only the others pay for a heap.
type line[T any] struct {
	head, tail *node[T]
	strays     strays[T]
}

// add moves n from wherever it is to its place in l.
func (l *line[T]) add(n *node[T], k key) {
	n.leave()
	n.key, n.line = k, l
	switch {
	case l.tail == nil:
		n.index, l.head, l.tail = -1, n, n
	case n.before(l.tail):
		heap.Push(&l.strays, n)
	default:
		n.index, n.prev, l.tail.next, l.tail = -1, l.tail, n, n
	}
}

// leave takes n out of its line, if it is in one. It keeps its key.
func (n *node[T]) leave() {
	l := n.line
	if l == nil {
		return
	}
	n.line = nil
	if n.index >= 0 {
		heap.Remove(&l.strays, n.index)
		return
	}
	if n.prev == nil {
		l.head = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		l.tail = n.prev
	} else {
		n.next.prev = n.prev
	}
	n.prev, n.next = nil, nil
}

func (l *line[T]) front() *node[T] {
	if len(l.strays) > 0 {
		return earlier(l.head, l.strays[0])
	}
	return l.head
}

func (l *line[T]) first() *T {
	if n := l.front(); n != nil {
		return n.owner
	}
	return nil
}

// earliest is the first key of a line ordered by instants.
func (l *line[T]) earliest() instant {
	if n := l.front(); n != nil {
		return n.major
	}
	return never
}

// due returns the first of a line ordered by instants, if its time has come.
func (l *line[T]) due(now instant) *T {
	if l.earliest() > now {
		return nil
	}
	return l.first()
}

// earlier returns whichever comes first; either may be nil.
func earlier[T any](a, b *node[T]) *node[T] {
	if a == nil || b != nil && b.before(a) {
		return b
	}
	return a
}

// strays implements heap.Interface.
type strays[T any] []*node[T]

func (h *strays[T]) Len() int           { return len(*h) }
func (h *strays[T]) Less(i, j int) bool { return (*h)[i].before((*h)[j]) }

func (h *strays[T]) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *strays[T]) Push(x any) {
	n := x.(*node[T])
	n.index = len(*h)
	*h = append(*h, n)
}

func (h *strays[T]) Pop() any {
	s, last := *h, len(*h)-1
	n := s[last]
	s[last] = nil
	*h = s[:last]
	if oversized(last, cap(s)) {
		*h = append(strays[T](nil), *h...)
	}
	return n
}
