package app

import (
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/app/manifest"
)

func (l *loader) readPrincipals(root *manifest.Key) {
	for _, entry := range root.Get("principals").Entries() {
		p, key := access.Declare(entry), entry.Need("token_ref")
		if refs := l.readSecretRefs(key); len(refs) > 1 {
			key.Invalid("a principal has one token").WithHint("to rotate it, change what the file holds")
		} else if len(refs) == 1 {
			p.Token = refs[0]
		}
		for _, other := range l.Principals {
			if other.Token == p.Token && len(key.Items()) == 1 && !key.Items()[0].Failed() {
				key.Errorf(codeConflict, "the principal %q has the same token_ref, so a caller could be either", other.Name)
			}
		}
		for _, glob := range entry.Get("lineages").Items() {
			if !glob.Failed() {
				checkLineageGlob(glob, glob.Text())
			}
		}
		l.Principals = append(l.Principals, p)
	}
}
