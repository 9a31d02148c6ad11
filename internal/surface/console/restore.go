package console

import "github.com/tarski/tarski/internal/app/access"

// Restoring reports whether to warn that the store was restored, and blocks what it admits.
func (v *visit) Restoring() bool { return v.May(access.Read, "") && v.Node.RestorePending() }

func showRestore(v *visit) (any, error) {
	return struct{}{}, v.Principal.Check(access.Need{Verb: access.Read})
}

func endRestore(v *visit) (string, error) {
	by, err := v.accountable()
	if err == nil {
		_, err = v.Node.EndRestore(v.ctx(), by)
	}
	return "The restore has ended, and new admissions go out again.", err
}
