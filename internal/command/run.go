package command

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/value"
)

func runCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run [FILE|-]", Short: "Append, then execute effects until nothing is due", Args: takes(0, 1),
		Long: "Append a file if one is given, then execute effects until nothing is due within --wait.\n" +
			"The exit status is 3 if anything is parked, blocked or held.",
	}
	wait := cmd.Flags().String("wait", "30s", "stay for retries and timers that are due within this `duration`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := value.ParseDuration(*wait); err != nil {
			return usage(cmd, "--wait: %w", err)
		}
		summary := runSummary{Lineage: e.oneLineage()}
		if len(args) > 0 {
			results, err := e.appendFile(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			summary.Duplicates = duplicates(results)
			summary.Appended = len(results) - summary.Duplicates
			e.out.Flush()
		}
		ctx := e.catchSignals(cmd.Context())
		err := e.work(ctx, *wait, &summary)
		if ctx.Err() != nil {
			return e.interrupted()
		}
		if err != nil {
			return err
		}
		return e.conclude(ctx, summary)
	}
	return cmd
}

// work waits until the store is idle: through its server, or in a session of this process.
func (e *env) work(ctx context.Context, wait string, s *runSummary) error {
	idle := func() error {
		defer e.showQueues(ctx).stop()
		return e.api.Post(ctx, client.Path("idle"), nil, api.Wait{Within: wait}, &s.Session)
	}
	err := idle()
	if diag.Code(err) == "runtime.not_started" && e.held != nil {
		if err = e.startSession(ctx, "127.0.0.1:0"); err == nil {
			err = idle()
		}
	}
	if err != nil {
		return err
	}
	var queues api.Queues
	if err := e.api.Get(ctx, client.Path("work-queues"), nil, &queues); err != nil {
		return err
	}
	for _, q := range queues.Queues {
		s.Later += q.Queued
	}
	if slices.ContainsFunc(s.Unreadable, func(u node.Unreadable) bool { return u.Lineage == s.Lineage }) {
		return nil
	}
	var listing history.Listing
	if err := e.api.Get(ctx, client.Path("lineages"), client.Query{"prefix": s.Lineage, "limit": "1"}, &listing); err != nil {
		return err
	}
	s.Detached = slices.ContainsFunc(listing.Lineages, func(l history.Listed) bool { return l.Name == s.Lineage && l.Detached })
	return e.api.Get(ctx, client.Path("effect-counts"), client.Query{"lineage": s.Lineage, "session": strconv.Itoa(s.Session.Session)}, &s.Effects)
}

func (e *env) interrupted() error {
	stopped := diag.New("run.interrupted", "stopped before the work was done").WithClass(diag.Failed)
	if e.held == nil {
		return stopped
	}
	return errors.Join(e.drain(), stopped.WithHint("the next `tarski run` goes on from here"))
}
