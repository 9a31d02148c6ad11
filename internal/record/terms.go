package record

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Terms is the part of an admission that every effect of one binding has in common.
type Terms struct {
	App     string   `cbor:"1,keyasint,omitempty"`
	Intent  string   `cbor:"2,keyasint"`
	Columns []string `cbor:"3,keyasint,omitempty"`
	// Keys are the columns that make the identity.
	Keys        []int              `cbor:"4,keyasint,omitempty"`
	ReceiptKind string             `cbor:"5,keyasint,omitempty"`
	Retry       effect.RetryPolicy `cbor:"6,keyasint,omitzero"`
	// Queue is nil for a timer.
	Queue *effect.QueuePolicy `cbor:"7,keyasint,omitempty"`
	Asker Asker               `cbor:"8,keyasint,omitempty"`
}

// Asker is who asks for an effect.
type Asker uint8

// The askers. The queue of an effect that rules did not ask for partitions by members of its input.
const (
	Rules Asker = iota
	Caller
	Workflow
)

// Shared is Terms that are encoded once and held once, however many admissions carry them.
type Shared struct{ *shared }

type shared struct {
	Terms
	RetryDigest, QueueDigest string

	encoded  []byte
	keyNames []string
}

// interned maps encoded Terms to their *shared. It grows only with the bindings that a store has seen.
var interned sync.Map

// Share returns the one copy of t.
func Share(t Terms) Shared {
	var s Shared
	if err := s.UnmarshalCBOR(encode(t)); err != nil {
		panic(err) // only Terms that contradict themselves fail to read back
	}
	return s
}

// MarshalCBOR returns the encoded terms.
func (s Shared) MarshalCBOR() ([]byte, error) { return s.encoded, nil }

// UnmarshalCBOR points s at the one copy of the encoded terms.
func (s *Shared) UnmarshalCBOR(encoded []byte) error {
	known, ok := interned.Load(string(encoded))
	if !ok {
		fresh, err := decodeTerms(encoded)
		if err != nil {
			return fmt.Errorf("terms: %w", err)
		}
		known, _ = interned.LoadOrStore(string(encoded), fresh)
	}
	s.shared = known.(*shared)
	return nil
}

func decodeTerms(encoded []byte) (*shared, error) {
	s := &shared{encoded: slices.Clone(encoded)}
	if err := decoding.Unmarshal(encoded, &s.Terms); err != nil {
		return nil, err
	}
	for _, key := range s.Keys {
		if key < 0 || key >= len(s.Columns) {
			return nil, errors.New("an identity key is not a column")
		}
		s.keyNames = append(s.keyNames, s.Columns[key])
	}
	s.RetryDigest = s.Retry.Digest()
	if s.Queue != nil {
		missing := func(column string) bool { return s.Asker == Rules && !slices.Contains(s.Columns, column) }
		if slices.ContainsFunc(s.Queue.PartitionBy, missing) || s.Queue.PriorityBy != "" && missing(s.Queue.PriorityBy) {
			return nil, errors.New("the queue names a column that the intent lacks")
		}
		s.QueueDigest = s.Queue.Digest()
	}
	return s, nil
}

// AppendIdentity appends the identity keys of row as a JSON object.
func (s Shared) AppendIdentity(b []byte, row value.Row) []byte {
	return value.AppendObject(b, s.keyNames, row.Pick(s.Keys))
}
