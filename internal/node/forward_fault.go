package node

import (
	"errors"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

// fault is an error between nodes, with all that a surface may look for in it.
type fault struct {
	Problem     *diag.Error
	Refusal     *lineage.Refusal
	Failure     *effect.Failure
	Violation   *effect.ModeViolationError
	Stuck       *Stuck
	Interrupted bool
}

func faultOf(err error) *fault {
	if err == nil {
		return nil
	}
	f := &fault{Problem: diag.From(err)}
	f.Refusal, _ = errors.AsType[*lineage.Refusal](err)
	f.Failure, _ = errors.AsType[*effect.Failure](err)
	f.Violation, _ = errors.AsType[*effect.ModeViolationError](err)
	f.Stuck, _ = errors.AsType[*Stuck](err)
	_, f.Interrupted = errors.AsType[*Interrupted](err)
	return f
}

func (f *fault) err() error {
	switch {
	case f == nil:
		return nil
	case f.Problem == nil, f.Refusal != nil && f.Refusal.Err == nil:
		return diag.New("cluster.release.differs", "the node that owns this answered with an error that this release cannot read").WithClass(diag.Unavailable)
	case f.Interrupted:
		return &Interrupted{f.Problem}
	case f.Refusal != nil:
		return f.Refusal
	case f.Stuck != nil:
		return f.Stuck
	case f.Violation != nil:
		return f.Violation
	case f.Failure != nil:
		return f.Failure
	}
	return f.Problem
}
