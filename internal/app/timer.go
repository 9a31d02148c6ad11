package app

import (
	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/diag"
)

func bindTimer(_ *loader, entry *manifest.Key, intent *Intent) {
	if intent.Relation == nil {
		return
	}
	var err error
	if intent.Binder, err = timer.Bind(intent.Relation.Columns); err != nil {
		entry.Get("capability").Report(diag.From(err))
	}
}
