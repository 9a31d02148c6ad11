package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// runSummary is what `run` did, and what it leaves.
type runSummary struct {
	api.Session
	Lineage    string `json:"lineage"`
	Appended   int    `json:"appended"`
	Duplicates int    `json:"duplicates"`
	// Detached is true if the lineage is a fork or an import.
	Detached bool `json:"detached,omitempty"`
	// Effects counts, by state, those of the lineage that this session attempted.
	Effects map[string]int `json:"effects"`
	// Later counts the queued effects of all lineages.
	Later int `json:"later"`
}

func (e *env) conclude(ctx context.Context, s runSummary) error {
	if !e.json {
		e.printSummary(ctx, s)
	} else if err := e.printJSON(s); err != nil {
		return err
	}
	if err := unreadable(s.Unreadable); err != nil {
		return err
	}
	if s.Parked+s.Blocked+s.Held > 0 || s.Restoring {
		return exitAttention
	}
	return nil
}

func (e *env) printSummary(ctx context.Context, s runSummary) {
	var did []string
	for _, state := range slices.Backward(record.StateNames[:]) {
		if n := s.Effects[state]; n > 0 {
			did = append(did, fmt.Sprintf("%d %s", n, state))
		}
	}
	whose := fmt.Sprint("session ", s.Session.Session)
	if s.Session.Session == 0 { // a cluster's servers did the work
		whose = "all sessions"
	} else if e.held == nil {
		whose += " (the server's)"
	}
	e.printf("%s, lineage %s: %s", whose, s.Lineage, cmp.Or(strings.Join(did, ", "), "no attempts"))
	if s.Detached {
		e.printf("lineage %s %s", s.Lineage, neverDispatches)
	}

	session, settled := strconv.Itoa(s.Session.Session), true
	for _, left := range []struct {
		n                    int
		noun, state, command string
		effects              client.Query
	}{
		{s.Parked, "attempt", "parked", "reconcile inspect", client.Query{"state": record.Parked.String()}},
		{s.Blocked, "effect", "blocked", "effects list --state blocked", client.Query{"state": record.Blocked.String()}},
		{s.Held, "hold", "in force", "holds list", nil},
		{s.Quarantined, "observation", "quarantined", "holds list", nil},
		{
			s.Effects[record.Failed.String()], "effect", "failed", "effects list --state failed",
			client.Query{"state": record.Failed.String(), "lineage": s.Lineage, "session": session},
		},
		{s.Later, "effect", "still queued", "work-queue inspect", client.Query{"state": record.Queued.String()}},
	} {
		if left.n == 0 {
			continue
		}
		settled = false
		e.printf("%s %s: %s", count(left.n, left.noun), left.state, e.commandLine(left.command))
		if left.effects != nil {
			e.printCauses(ctx, left.effects)
		}
	}
	if s.Restoring {
		e.printPendingRestore()
	} else if settled {
		e.printf("next: %s", e.commandLine("effects list"))
	}
}

// printCauses gives an example of each code among the first effects that a query selects.
func (e *env) printCauses(ctx context.Context, query client.Query) {
	query["limit"] = "100"
	var page node.EffectsPage
	if err := e.api.Get(ctx, client.Path("effects"), query, &page); err != nil {
		e.warn(diag.From(err))
	}
	seen := map[string]bool{"": true}
	for _, v := range page.Effects {
		if !seen[v.Code] {
			seen[v.Code] = true
			e.printf("  %s", causeOf(v))
		}
	}
}
