package node

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// CodeSlow ends a subscription that did not keep up.
const CodeSlow = "events.slow"

// EventKind says which of an Event's fields are set.
type EventKind uint8

const (
	// QuietEvent says that there is nothing more for now. The first ends what was already on disk.
	QuietEvent EventKind = iota
	// RecordEvent has Record.
	RecordEvent
	// SnapshotEvent has every row in Added, in place of all that came before.
	SnapshotEvent
	// ChangeEvent has the rows that one head added and removed.
	ChangeEvent
)

// Event is one thing that a subscriber is told. What it refers to is shared, and must not be changed.
type Event struct {
	Kind EventKind
	// ID, as a FollowQuery's After, resumes with what follows.
	ID     string
	Head   uint64
	Record *record.Entry
	// Added and Removed are sorted.
	Columns        []value.Column
	Added, Removed []value.Row

	masked classify.Columns
	// encoding is that of Record, and realEncoding that of its Real. A record read from the log shares none.
	encoding, realEncoding *encoding
}

type encoding struct {
	once sync.Once
	text []byte
	err  error
}

// Encoded returns encode(Record), made once for all subscribers who are shown the same: a thousand
// would otherwise make a thousand copies at once. They must all give the same function.
func (e Event) Encoded(encode func(*record.Entry) ([]byte, error)) ([]byte, error) {
	shared := e.encoding
	if shared == nil {
		return encode(e.Record)
	}
	shared.once.Do(func() { shared.text, shared.err = encode(e.Record) })
	return shared.text, shared.err
}

// FollowQuery asks for a lineage's records, or for one relation's rows and changes.
type FollowQuery struct {
	Lineage string
	// Relation is empty for records.
	Relation string
	// After is empty, or the ID of an event. That of a record is its head.
	After string
	// Heartbeat, unless 0, is how often a QuietEvent comes while nothing else does.
	Heartbeat time.Duration
}

var (
	errReloaded = errors.New("the lineage has been read again")
	errLeft     = errors.New("the subscriber has left")
)

// Follow yields what is on disk and then what lands, and writes nothing. It goes on until its
// caller stops, or else ends with an error: ctx's, CodeSlow, or that the node has closed.
func (n *Node) Follow(ctx context.Context, q FollowQuery) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		resume := func() followRequest { return followRequest(q) }
		err := fromOwner(ctx, n, q.Lineage, resume, func(e Event) bool {
			q.After = cmp.Or(e.ID, q.After)
			return yield(e, nil)
		})
		if !errors.Is(err, errLeft) {
			yield(Event{}, err)
		}
	}
}

type followRequest FollowQuery

func (followRequest) kind() kind { return kind{"follow", true} }

func (r followRequest) run(ctx context.Context, n *Node, yield func(Event) bool) error {
	return (&follower{node: n, FollowQuery: FollowQuery(r), yield: yield, reveals: Reveals(ctx)}).run(ctx)
}
