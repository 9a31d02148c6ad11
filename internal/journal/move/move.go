// Package move moves a SQLite store to PostgreSQL. It copies bytes, and knows nothing of what they mean.
//
// The copy is made unusable, then verified; the source is retired; and only then is the copy activated.
// So wherever a move stops, at most one of the two can dispatch, and running it again finishes it.
package move

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

// ticketKey holds "SOURCE/TRY", two random names: one for the store, and one for its latest copy. Being
// copied with the rest, it tells that copy from any that an earlier try left in another database.
const ticketKey = "move"

// Report counts what was moved.
type Report struct {
	Lineages int    `json:"lineages"`
	Records  uint64 `json:"records"`
	// OpenEffects go on in the new store.
	OpenEffects int `json:"open_effects"`
	Entries     int `json:"entries"`
	Chunks      int `json:"chunks"`
	// Resumed means that an earlier run had copied and verified it all, so nothing was counted.
	Resumed bool `json:"resumed"`
}

// Run moves the store in the file at path to the database at url.
func Run(ctx context.Context, path, url string) (report Report, err error) {
	// Opening would make one.
	if _, err := os.Stat(path); err != nil {
		return report, diag.New("store.missing", "there is no store to move: %w", err).WithClass(diag.NotFound)
	}
	from, err := sqlite.Open(ctx, path, sqlite.Options{EvenRetired: true})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	to, err := postgres.Open(ctx, url, postgres.Options{EvenArriving: true})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, to.Close()) }()

	m := &mover{from: from, to: to}
	for _, step := range m.steps() {
		if err := step(ctx); err != nil {
			return Report{}, err
		}
	}
	return m.report, nil
}

type mover struct {
	from   *sqlite.Store
	to     *postgres.Store
	report Report
}

func (m *mover) steps() []func(context.Context) error {
	if m.from.Retired() {
		return []func(context.Context) error{m.recognise, m.to.Activate}
	}
	return []func(context.Context) error{m.copy, m.verify, m.from.Retire, m.to.Activate}
}

func (m *mover) copy(ctx context.Context) error {
	// A lineage that the index has lost would not be copied, and be new from then on.
	if err := journal.Sound(ctx, m.from); err != nil {
		return err
	}
	ticket, err := m.from.Get(ctx, ticketKey)
	if err != nil {
		return err
	}
	source, _, tried := strings.Cut(string(ticket), "/")
	if !tried {
		source = rand.Text()
	}
	if err := m.from.Put(ctx, ticketKey, []byte(source+"/"+rand.Text())); err != nil {
		return err
	}
	return m.to.Receive(ctx, m.from, source)
}

// recognise requires that the database has the very copy for which the source was retired.
func (m *mover) recognise(ctx context.Context) error {
	ours, errOurs := m.from.Get(ctx, ticketKey)
	theirs, errTheirs := m.to.Get(ctx, ticketKey)
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return err
	}
	if ours == nil || !bytes.Equal(ours, theirs) {
		return diag.New("store.moved", "the store has already been moved, and not to this database").WithClass(diag.Failed).
			WithHint("name the database that it was last moved to")
	}
	m.report.Resumed = true
	return nil
}
