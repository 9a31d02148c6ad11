package node

import (
	"log/slog"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/record"
)

// logDev writes what the turn derived for log.dev, once the records behind it are on disk.
func (t *turn) logDev() {
	for _, l := range t.logs {
		attrs := make([]slog.Attr, len(l.Row))
		for i, v := range l.Masked.Mask(l.Row) {
			attrs[i] = slog.Any(l.Intent.Columns[i], v)
		}
		t.node.log.Info(l.Intent.Name, "lineage", t.name, slog.GroupAttrs("row", attrs...))
	}
}

// announce logs attempts that went wrong, so that a missing credential or a provider that is down
// is seen at once. An outage would flood the log, so each code is told of only now and then.
func (t *turn) announce(written []*record.Record) {
	for _, r := range written {
		if r.Transition == nil {
			continue
		}
		s := &r.Transition.Status
		troubled := r.Transition.Outcome != "" || r.Kind == record.KindStopped || r.Kind == record.KindBlocked
		if polling := s.Handle != "" && s.State == record.Queued; troubled && !polling && s.Code != "" && t.node.announced.due(s.State.String()+" "+s.Code) {
			detail := s.Detail
			if r.Class != classify.Public {
				detail = s.MaskedDetail()
			}
			t.node.log.Warn("an effect did not go through", "lineage", t.name, "effect", r.Transition.Effect,
				"state", s.State.String(), "code", s.Code, "detail", detail)
		}
	}
}

// announced is what has been logged in the present interval.
type announced struct {
	mu    sync.Mutex
	since time.Time
	told  map[string]bool
}

func (a *announced) due(what string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.since) > time.Minute {
		a.since, a.told = time.Now(), map[string]bool{}
	}
	due := !a.told[what]
	a.told[what] = true
	return due
}
