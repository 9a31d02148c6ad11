package queue

import "maps"

// oversized says that a container has shrunk enough to be worth copying into a smaller one.
func oversized(size, peak int) bool { return peak > 1024 && size < peak/16 }

// table is a map that gives its memory back after a backlog drains, which a Go map does not.
type table[K comparable, V any] struct {
	all  map[K]V
	peak int
}

func (t *table[K, V]) get(k K) V { return t.all[k] }

func (t *table[K, V]) put(k K, v V) {
	if t.all == nil {
		t.all = map[K]V{}
	}
	t.all[k] = v
	t.peak = max(t.peak, len(t.all))
}

func (t *table[K, V]) delete(k K) {
	delete(t.all, k)
	if oversized(len(t.all), t.peak) {
		smaller := make(map[K]V, len(t.all))
		maps.Copy(smaller, t.all)
		t.all, t.peak = smaller, len(smaller)
	}
}

// spares keeps a few emptied values, so that a queue that keeps running dry does not allocate its
// tenant and partition again for each item.
type spares[T any] []*T

const maxSpares = 256

func (s *spares[T]) take() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	v := (*s)[last]
	*s = (*s)[:last]
	return v
}

func (s *spares[T]) keep(v *T) {
	if len(*s) < maxSpares {
		*v = *new(T)
		*s = append(*s, v)
	}
}
