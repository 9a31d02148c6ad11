package node

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
)

// A principal has DenialBurst denials recorded, and earns one more each DenialInterval.
const (
	DenialBurst    = 100
	DenialInterval = time.Minute
)

// authoriseJournaled is authorise for the journaled seam, where a lack of authority is recorded.
func (n *Node) authoriseJournaled(ctx context.Context, need access.Need) error {
	p := Caller(ctx)
	err := p.Check(need)
	if err == nil {
		return nil
	}
	if unrecorded, due := n.denials.take(p.Name, n.now()); due {
		d := lineage.Denial{Principal: p.Name, Action: need.Verb, Subject: clipped(need.Subject), Lineage: clipped(need.Lineage), Unrecorded: unrecorded}
		if err := n.recordDenial(context.WithoutCancel(ctx), p, need.Lineage, d); err != nil {
			n.log.Error("a denial could not be recorded", "principal", p.Name, "error", err)
		}
	}
	denied := diag.From(err)
	denied.Code = lineage.KindDenied
	return denied
}

// clipped bounds a name that nothing has checked yet.
func clipped(name string) string { return strings.ToValidUTF8(name[:min(len(name), 200)], "") }

func (n *Node) recordDenial(ctx context.Context, p *access.Principal, aimedAt string, d lineage.Denial) error {
	if err := n.enter(ctx); err != nil {
		return err
	}
	defer n.leave()
	name := aimedAt
	if !p.Reaches(name) || !n.inUse(ctx, name) {
		name = lineage.Denials
		if err := n.history.Save(ctx, n.system); err != nil {
			return err
		}
	}
	_, err := atOwner(ctx, n, name, denialRequest{name, d})
	return err
}

type denialRequest struct {
	Lineage string
	Denial  lineage.Denial
}

func (denialRequest) kind() kind { return kind{name: "denial"} }

func (r denialRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.writeFor(ctx, r.Lineage, func(t *turn) error {
		t.state.RecordDenial(r.Denial, n.now())
		return nil
	})
}

// inUse reports whether writing to a lineage would bring no new name into being, for schedules to
// serve and operators to wonder at. The default one always counts.
func (n *Node) inUse(ctx context.Context, name string) bool {
	if lineage.CheckName(name) != nil {
		return false
	}
	s, err := n.store.Lineage(ctx, name)
	return err == nil && !s.Status.Detached && (s.Tip.Head > 0 || name == DefaultLineage)
}

// denials bounds how fast each principal's denials are recorded.
type denials struct {
	mu         sync.Mutex
	allowances map[string]allowance
}

type allowance struct {
	// whole is when the burst will have been earned back.
	whole      time.Time
	unrecorded int
}

// take reports whether a denial is to be recorded, and how many before it were not.
func (d *denials) take(principal string, now time.Time) (unrecorded int, due bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.allowances == nil {
		d.allowances = map[string]allowance{}
	}
	a := d.allowances[principal]
	owed := max(a.whole.Sub(now), 0) + DenialInterval
	if a.whole.Sub(now) > (DenialBurst-1)*DenialInterval {
		d.allowances[principal] = allowance{whole: a.whole, unrecorded: a.unrecorded + 1}
		return 0, false
	}
	d.allowances[principal] = allowance{whole: now.Add(owed)}
	return a.unrecorded, true
}
