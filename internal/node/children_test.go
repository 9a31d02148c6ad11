package node_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/node"
)

// doubtsChild reports failure for the first commit of any lineage but the parent, which lands.
type doubtsChild struct {
	journal.Store
	doubted bool
}

func (s *doubtsChild) Append(ctx context.Context, writes []journal.Write) error {
	err := s.Store.Append(ctx, writes)
	if writes[0].Lineage != "parent" && !s.doubted {
		s.doubted = true
		return journal.Unavailable("the answer was lost")
	}
	return err
}

func TestAChildsFailureSettlesAStartThatWasInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		declined := errors.New("declined")
		child := tarski.NewWorkflow("child", func(f *tarski.Flow, in int) (int, error) {
			return in, errors.Join(f.Sleep("wait", time.Second), declined)
		}, declined)
		parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, in int) (int, error) { return child.Execute(f, "child", in) })
		empty, err := app.Load(nil)
		if err != nil {
			t.Fatal(err)
		}
		n, err := node.Open(t.Context(), node.Config{
			App: empty, Store: &doubtsChild{Store: memory.New()}, Register: []node.Definition{child, parent}, Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer n.Close()
		if _, err = n.Start(t.Context()); err == nil {
			_, err = n.RunToEnd(t.Context(), node.Start{Workflow: "parent", Lineage: "parent", Input: []byte("1")})
		}
		if failure, failed := errors.AsType[*effect.Failure](err); !failed || failure.Code != "declined" {
			t.Fatalf("the parent ended with %v, want the child's failure", err)
		}
	})
}
