package app

import (
	"regexp"
	"time"

	"github.com/tarski/tarski/internal/app/manifest"
)

// Retention says which lineages are deleted once they have been at rest for a time.
type Retention struct {
	// Finished is that time.
	Finished time.Duration
	// Lineages has the globs of those that go although they are not runs.
	Lineages []string

	named *regexp.Regexp
	// fixed are the lineages that a webhook or a schedule names, and so will write to again.
	fixed map[string]bool
}

// Names reports whether a lineage goes although it is not a run.
func (r *Retention) Names(lineage string) bool { return r.named.MatchString(lineage) }

// Spares reports whether a lineage stays whatever its age.
func (r *Retention) Spares(lineage string) bool { return r.fixed[lineage] }

func (l *loader) readRetention(root *manifest.Key) {
	table := root.Get("retention")
	if !table.Set() {
		return
	}
	r := &Retention{Finished: table.Need("finished").Duration(0), fixed: map[string]bool{}}
	for _, item := range table.Get("lineages").Items() {
		if glob := item.Word(""); glob != "" {
			checkLineageGlob(item, glob)
			r.Lineages = append(r.Lineages, glob)
		}
	}
	var err error
	if r.named, err = manifest.Glob(r.Lineages...); err != nil {
		table.Get("lineages").Invalid("these globs cannot be used: %w", err)
	}
	for _, s := range l.Schedules {
		r.fixed[s.Lineage] = true
	}
	for _, w := range l.Webhooks {
		r.fixed[w.Lineage] = true
	}
	l.Retention = r
}
