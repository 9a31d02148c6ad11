package memory_test

import (
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, storetest.Backend{New: func(*testing.T) func() (journal.Store, error) {
		return func() (journal.Store, error) { return memory.New(), nil }
	}})
}
