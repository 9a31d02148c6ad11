package app

import (
	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// bindBlob reads a binding of blob.put or blob.get, which differ only in their Binder.
func bindBlob(bind func([]value.Column) (effect.Binder, error)) func(*loader, *manifest.Key, *Intent) {
	return func(l *loader, entry *manifest.Key, intent *Intent) {
		if intent.Relation != nil {
			var err error
			if intent.Binder, err = bind(intent.Relation.Columns); err != nil {
				entry.Get("capability").Report(diag.From(err))
			}
		}
		readRetry(entry.Get("retry"), intent.Retry)
		l.joinQueue(entry.Get("work_queue"), blob.Queue, intent)
	}
}
