package console

import (
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
)

// Restoring reports whether to warn that the store was restored, and blocks what it admits.
func (v *visit) Restoring() bool { return v.May(access.Read, "") && v.Node.RestorePending() }

type restorePage struct {
	node.Restoration
	Commands []command
}

func showRestore(v *visit) (_ any, err error) {
	var page restorePage
	page.Restoration, err = v.Node.Restoration(v.ctx())
	if !page.Pending && page.Blocked > 0 && v.May(access.Operate, "") {
		page.Commands = commandsFor(record.Blocked.String(), lineage.CodeRestored, "")
	}
	return page, err
}

func endRestore(v *visit) (string, error) {
	by, err := v.accountable()
	if err == nil {
		_, err = v.Node.EndRestore(v.ctx(), by)
	}
	return "The restore has ended, and new admissions go out again.", err
}
