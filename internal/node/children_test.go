package node_test

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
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

// withDoubtfulStart runs a parent whose child starts unknown to it, and fails after a second.
func withDoubtfulStart(t *testing.T, use func(n *node.Node, run node.Start)) {
	synctest.Test(t, func(t *testing.T) {
		declined := errors.New("declined")
		child := tarski.NewWorkflow("child", func(f *tarski.Flow, in int) (int, error) {
			return in, cmp.Or(f.Sleep("wait", time.Second), declined)
		}, declined)
		parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, in int) (int, error) { return child.Execute(f, "child", in) })
		n := nodetest.Start(t, node.Config{
			App: apptest.Load(t, nil), Store: &doubtsChild{Store: memory.New()}, Register: node.Definitions[tarski.Definition](child, parent),
		})
		run := node.Start{Workflow: "parent", Lineage: "parent", Input: []byte("1")}
		_, err := n.StartRun(t.Context(), run)
		diagtest.Must(t, err)
		synctest.Wait()
		use(n, run)
	})
}

func TestAChildsFailureSettlesAStartThatWasInDoubt(t *testing.T) {
	withDoubtfulStart(t, func(n *node.Node, run node.Start) {
		_, err := n.RunToEnd(context.Background(), run)
		if failure, failed := errors.AsType[*effect.Failure](err); !failed || failure.Code != "declined" {
			t.Errorf("the parent ended with %v, want the child's failure", err)
		}
	})
}

func TestACancelReachesAChildWhoseStartWasInDoubt(t *testing.T) {
	withDoubtfulStart(t, func(n *node.Node, run node.Start) {
		ctx := context.Background()
		_, err := n.CancelRun(ctx, run.Lineage, lineage.Operator{})
		_, ending := n.RunToEnd(ctx, run)
		page, listing := n.Runs(ctx, node.RunsQuery{State: "cancelled"})
		if err != nil || listing != nil || len(page.Runs) != 2 {
			t.Errorf("%d runs are cancelled, want both: %v", len(page.Runs), errors.Join(err, ending, listing))
		}
	})
}
