package app

import (
	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// binder makes a Binder from an intent's columns alone.
type binder func([]value.Column) (effect.Binder, error)

func (bind binder) bind(entry *manifest.Key, intent *Intent) {
	if intent.Relation == nil {
		return
	}
	var err error
	if intent.Binder, err = bind(intent.Relation.Columns); err != nil {
		entry.Get("capability").Report(diag.From(err))
	}
}

func bindTimer(_ *loader, entry *manifest.Key, intent *Intent) {
	binder(timer.Bind).bind(entry, intent)
}

// bindBlob reads a binding of blob.put or blob.get, which differ only in their Binder.
func bindBlob(b binder) func(*loader, *manifest.Key, *Intent) {
	return func(l *loader, entry *manifest.Key, intent *Intent) {
		b.bind(entry, intent)
		l.readPolicies(entry, blob.Queue, intent)
	}
}
