package node

import (
	"context"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
)

// Narrow returns one of the app's principals, for a caller with all authority to act as.
func (n *Node) Narrow(ctx context.Context, name string) (*access.Principal, error) {
	if caller := Caller(ctx); caller.Declared() && caller.Name != name {
		return nil, diag.New(access.CodeDenied, "the principal %q may not act as another", caller.Name).WithClass(diag.Forbidden)
	}
	var names []string
	for _, p := range n.program.Principals {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return nil, diag.New("auth.principal.unknown", "the app has no principal %.100q", name).Suggest(name, names)
}

// Relations returns the signature of each relation that can be read.
func (n *Node) Relations(ctx context.Context) ([]string, error) {
	if err := authorise(ctx, access.Read, ""); err != nil {
		return nil, err
	}
	signatures, program := []string{}, n.program.Program
	for _, name := range program.Names() {
		signatures = append(signatures, program.Relation(name).Signature())
	}
	return signatures, nil
}

// Classifies reports whether the app or its code classifies anything, so that any output may be masked.
func (n *Node) Classifies() bool {
	for _, t := range n.catalog.targets {
		if t.Signature.Class() != classify.Public {
			return true
		}
	}
	for _, w := range n.catalog.workflows {
		if w.Class != classify.Public {
			return true
		}
	}
	return n.program.Classifies()
}
