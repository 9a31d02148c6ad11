package node

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Views of effects, holds, runs and records come from a lineage masked, and a surface reveals them
// if Reveals says so. Rows and outputs are not views, so they are masked here.

type revealKey struct{}

// Reveal returns a context whose caller is shown classified values, if it has the authority.
func Reveal(ctx context.Context) (context.Context, error) {
	if err := authorise(ctx, access.Reveal, ""); err != nil {
		return ctx, err
	}
	return context.WithValue(ctx, revealKey{}, true), nil
}

// Reveals reports whether the caller is the program that opened the node, or has asked through Reveal.
func Reveals(ctx context.Context) bool {
	return Caller(ctx) == access.Local || ctx.Value(revealKey{}) != nil
}

// InProcess returns the context for the program's own code, which is never given a mask for a value.
func InProcess(ctx context.Context) context.Context {
	if Reveals(ctx) {
		return ctx
	}
	return context.WithValue(ctx, revealKey{}, true)
}

// reading returns the context in which history answers the caller.
func reading(ctx context.Context) context.Context {
	if Reveals(ctx) {
		return history.Revealing(ctx)
	}
	return ctx
}

func maskedColumns(ctx context.Context, l *lineage.Lineage, r *check.Relation) classify.Columns {
	if Reveals(ctx) {
		return nil
	}
	return l.Masked(r)
}

// cursorAt spells a place among rows. That is a whole row, so it is encrypted if the row is masked.
func (n *Node) cursorAt(row value.Row, masked classify.Columns) string {
	key := row.AppendKey(nil)
	if masked != nil {
		key = n.cursors.Seal(key, "")
	}
	return base64.RawURLEncoding.EncodeToString(key)
}

// answered masks what a tool or a run gave. A Go tool's types say where its classified values are.
// Anything else is masked whole if it came out of a classified lineage.
func answered(ctx context.Context, typed *classify.Signature, class classify.Class, output []byte, err error) ([]byte, error) {
	if typed != nil && !typed.Open {
		class = typed.Class()
	} else {
		typed = nil
	}
	if class == classify.Public || Reveals(ctx) {
		return output, err
	}
	if typed == nil {
		typed = &classify.Signature{Out: classify.Whole(class), Errors: classify.Whole(class)}
	}
	if failure, failed := errors.AsType[*effect.Failure](err); failed {
		err = failure.Masked(typed.Errors)
	}
	return typed.Out.Mask(output), err
}

func (s *Stuck) shownTo(ctx context.Context) *Stuck {
	if Reveals(ctx) {
		s.Effect.Reveal()
	}
	return s
}

// classifyObserver has an observe tool's call, which is recorded first, protected as its observation will be.
func (n *Node) classifyObserver(tool *app.Tool, c *effect.Callable) {
	fields, freeze := n.program.Classified(tool.Observe, ""), c.Freeze
	if fields == nil {
		return
	}
	c.Signature = &classify.Signature{In: fields}
	// A refusal comes before any record, so no lineage knows yet what it may quote.
	guard := func(err error) error {
		if fields.Class() != classify.Public {
			lineage.Guard(err)
		}
		return err
	}
	if check := c.CheckInput; check != nil {
		c.CheckInput = func(input []byte) error { return guard(check(input)) }
	}
	c.Freeze = func(in effect.Input) (effect.Request, error) {
		if payload, _, err := tool.Observed(in.JSON); err == nil {
			if err := fields.CheckSecrets(payload); err != nil {
				return effect.Request{}, err
			}
		}
		request, err := freeze(in)
		return request, guard(err)
	}
}

// masking returns a query tool whose attempts read as a caller from whom classified values are kept.
func masking(t *lineage.Target) *lineage.Target {
	masked := *t
	masked.Callable = new(*t.Callable)
	masked.Freeze = func(in effect.Input) (effect.Request, error) {
		request, err := t.Freeze(in)
		request.Masked = true
		return request, err
	}
	return &masked
}

// withheld returns a context with all authority, in which nothing is revealed.
func withheld(ctx context.Context) context.Context {
	return context.WithValue(As(ctx, access.Admin), revealKey{}, nil)
}

// maskPartitions masks the partition of each item of a classified lineage.
func (n *Node) maskPartitions(ctx context.Context, items []queue.Waiting) error {
	if Reveals(ctx) {
		return nil
	}
	for i := range items {
		if item := &items[i]; item.Partition != "" {
			if err := n.read(item.Lineage, func(h *handle) error {
				if h.state.Class() != classify.Public {
					item.Partition = classify.Masked
				}
				return nil
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// shownTo returns an event as a subscriber may see it. What it refers to is shared, so it is copied.
func (e Event) shownTo(reveals bool) Event {
	switch {
	case e.Record != nil && reveals && e.Record.Real != nil:
		e.Record, e.encoding = e.Record.Real, e.realEncoding
	case e.masked != nil && !reveals:
		e.Added, e.Removed = maskRows(e.masked, e.Added), maskRows(e.masked, e.Removed)
	}
	return e
}

func maskRows(masked classify.Columns, rows []value.Row) (shown []value.Row) {
	for _, row := range rows {
		shown = append(shown, masked.Mask(row))
	}
	return shown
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
