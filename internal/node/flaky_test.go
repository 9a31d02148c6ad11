package node_test

import (
	"context"
	"sync"

	"github.com/tarski/tarski/internal/journal"
)

// flakyStore fails the commits that a test chooses, before or after they land.
type flakyStore struct {
	journal.Store
	mu      sync.Mutex
	commits int
	fault   func(commit int) (land bool, err error)
}

func (s *flakyStore) failWith(fault func(commit int) (land bool, err error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commits, s.fault = 0, fault
}

func (s *flakyStore) next(count int) (land bool, err error) {
	s.mu.Lock()
	s.commits += count
	commit, fault := s.commits, s.fault
	s.mu.Unlock()
	if fault == nil {
		return true, nil
	}
	return fault(commit * count)
}

func (s *flakyStore) Append(ctx context.Context, writes []journal.Write) error {
	land, fault := s.next(1)
	if land {
		if err := s.Store.Append(ctx, writes); err != nil {
			return err
		}
	}
	return fault
}

// Put counts as commit 0.
func (s *flakyStore) Put(ctx context.Context, key string, v []byte) error {
	if land, fault := s.next(0); !land {
		return fault
	}
	return s.Store.Put(ctx, key, v)
}
