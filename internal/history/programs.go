package history

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// A prefix and a digest are the key of a program's files. Those that came with an import are kept
// apart, since they say nothing of what this store has admitted.
const (
	programPrefix  = "program/"
	importedPrefix = "imported/"
)

// Save stores a program. It must come before any lineage activates it.
func (h *History) Save(ctx context.Context, p *lineage.Program) error {
	return h.save(ctx, programPrefix, p)
}

func (h *History) save(ctx context.Context, prefix string, p *lineage.Program) error {
	if stored, err := h.store.Get(ctx, prefix+p.Digest); stored != nil || err != nil {
		return err
	}
	files, err := json.Marshal(Files(p.Files))
	if err != nil {
		return err
	}
	return h.store.Put(ctx, prefix+p.Digest, files)
}

// Program returns the stored program with that digest.
func (h *History) Program(ctx context.Context, digest string) (*lineage.Program, error) {
	if known, ok := h.programs.Load(digest); ok {
		return known.(*lineage.Program), nil
	}
	stored, err := h.store.Get(ctx, programPrefix+digest)
	if stored == nil && err == nil {
		stored, err = h.store.Get(ctx, importedPrefix+digest)
	}
	if err != nil {
		return nil, err
	}
	var files Files
	if err := json.Unmarshal(stored, &files); err != nil {
		return nil, journal.Corrupt("the program %s is missing or damaged", digest)
	}
	a, err := app.Load(app.Files(files))
	if err != nil {
		return nil, diag.New("program.unloadable", "the stored program %s does not load:\n%w", digest, err).WithClass(diag.Failed)
	}
	if a.Digest != digest {
		return nil, journal.Corrupt("the program %s does not match its digest", digest)
	}
	known, _ := h.programs.LoadOrStore(digest, lineage.Prepare(a))
	return known.(*lineage.Program), nil
}

// Accepts fails if p changes the app_id, or the columns or keys of an intent, under which
// something was admitted. It reads the logs only if p differs in that way from a stored program.
func (h *History) Accepts(ctx context.Context, p *lineage.Program) error {
	keys, err := h.store.Keys(ctx, programPrefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		old, err := h.Program(ctx, strings.TrimPrefix(key, programPrefix))
		if err != nil || len(old.Intents) > 0 && !p.SameIdentities(old) {
			return h.acceptsAdmissions(ctx, p)
		}
	}
	return nil
}

func (h *History) acceptsAdmissions(ctx context.Context, p *lineage.Program) error {
	for s, err := range h.Lineages(ctx, journal.Query{}) {
		if err != nil {
			return err
		}
		if s.Status.Detached {
			continue
		}
		for r, err := range h.Records(ctx, s, 0) {
			if err == nil && r.Admission != nil {
				err = p.Accepts(r.Admission)
			}
			if err != nil && !journal.IsDeleted(err) {
				return err
			}
		}
	}
	return nil
}
