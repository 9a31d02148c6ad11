package node

import "github.com/tarski/tarski/internal/capability/blob"

// Blobs returns the store's blobs. Close does not wait for a transfer, which goes at its client's
// pace: one under way fails, and an upload then leaves no blob.
func (n *Node) Blobs() blob.Store { return n.blobs }
