package lineage

import "container/heap"

// heapOf yields its items least first.
type heapOf[T any] struct {
	items   []T
	compare func(a, b T) int
}

func (h *heapOf[T]) add(item T) { heap.Push(h, item) }
func (h *heapOf[T]) take() T    { return heap.Pop(h).(T) }

func (h *heapOf[T]) Len() int           { return len(h.items) }
func (h *heapOf[T]) Less(i, j int) bool { return h.compare(h.items[i], h.items[j]) < 0 }
func (h *heapOf[T]) Swap(i, j int)      { h.items[i], h.items[j] = h.items[j], h.items[i] }
func (h *heapOf[T]) Push(item any)      { h.items = append(h.items, item.(T)) }

func (h *heapOf[T]) Pop() any {
	last := len(h.items) - 1
	item := h.items[last]
	clear(h.items[last:])
	h.items = h.items[:last]
	return item
}
