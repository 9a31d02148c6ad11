package node

import (
	"context"
	"encoding/json"

	"github.com/tarski/tarski/internal/journal"
)

// A setting is a small JSON value that the store keeps under a key, outside every lineage.

// get reads a setting, and leaves v alone if there is none.
func (n *Node) get(ctx context.Context, key string, v any) error {
	_, err := readSetting(ctx, n.store, key, v)
	return err
}

// readSetting is get on any store, and also returns the setting as it is stored.
func readSetting(ctx context.Context, store journal.Store, key string, v any) ([]byte, error) {
	stored, err := store.Get(ctx, key)
	if stored == nil || err != nil {
		return nil, err
	}
	if err := json.Unmarshal(stored, v); err != nil {
		return nil, journal.Corrupt("the setting %q cannot be read: %w", key, err)
	}
	return stored, nil
}

func (n *Node) put(ctx context.Context, key string, v any) error {
	stored, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return n.fenced.Put(ctx, key, stored)
}

// amend changes a setting, unless change returns false. If another node gets there first, it starts over.
func amend[T any](ctx context.Context, n *Node, key string, change func(*T) bool) error {
	for {
		var v T
		old, err := readSetting(ctx, n.store, key, &v)
		if err != nil || !change(&v) {
			return err
		}
		amended, err := json.Marshal(v)
		if err != nil {
			return err
		}
		if n.member == nil {
			return n.store.Put(ctx, key, amended)
		}
		if done, err := n.member.Store.Swap(ctx, key, old, amended); done || err != nil {
			return err
		}
	}
}
