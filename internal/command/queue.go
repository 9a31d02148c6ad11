package command

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func queueCommand(e *env) *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List work queues", Args: takes(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		var answer api.Queues
		if err := e.api.Get(cmd.Context(), client.Path("work-queues"), nil, &answer); err != nil {
			return err
		}
		return e.printQueues(answer.Queues...)
	}}
	return group("work-queue", "Inspect and steer work queues, which span lineages", list, inspectQueueCommand(e),
		pauseCommand(e, "pause", "Start nothing more from a queue, until it is resumed", true),
		pauseCommand(e, "resume", "Let a paused queue go on", false),
		setQueueCommand(e))
}

func (e *env) printQueues(queues ...queue.Status) error {
	return newListing(e, "NAME QUEUED IN_FLIGHT SATURATED STALLED CONCURRENCY RATE STATE", func(q queue.Status) []string {
		concurrency, state := "-", "running"
		if q.Concurrency > 0 {
			concurrency = strconv.Itoa(q.Concurrency)
		}
		if q.Paused {
			state = "paused"
		}
		if q.Full {
			state += ", full"
		}
		return []string{
			q.Name, strconv.Itoa(q.Queued), strconv.Itoa(q.InFlight), strconv.Itoa(q.Saturated), strconv.Itoa(q.Stalled),
			concurrency, cmp.Or(q.Rate, "-"), state,
		}
	}).all(queues, "no work queues")
}

func inspectQueueCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "inspect [NAME]", Short: "Say what the oldest items wait for, and since when", Args: takes(0, 1)}
	limit := cmd.Flags().Uint("limit", 100, "show at most this `many` items")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := client.Query{"limit": strconv.FormatUint(uint64(*limit), 10)}
		if len(args) > 0 {
			query["queue"] = args[0]
		}
		var answer api.Queues
		if err := e.api.Get(cmd.Context(), client.Path("waiting"), query, &answer); err != nil {
			return err
		}
		cut := uint(len(answer.Waiting)) == *limit
		answer.Waiting = slices.DeleteFunc(answer.Waiting, func(w queue.Waiting) bool { return e.lineage != "" && w.Lineage != e.lineage })
		if e.json {
			return e.printInspectedQueues(answer)
		}
		if err := e.printQueues(answer.Queues...); err != nil || len(answer.Waiting) == 0 {
			return err
		}
		e.printf("")
		err := newListing(e, "QUEUE EFFECT LINEAGE PARTITION WAITS_FOR SINCE UNTIL DETAIL", func(w queue.Waiting) []string {
			return []string{w.Queue, w.Effect, w.Lineage, brief(w.Partition), w.WaitsFor, moment(w.Since), moment(w.Until), w.Detail}
		}).all(answer.Waiting, "")
		if cut {
			e.remark("these are the oldest %d; --limit shows more", *limit)
		}
		return err
	}
	return cmd
}

// printInspectedQueues prints each queue as `list` does, with its waiting items.
func (e *env) printInspectedQueues(answer api.Queues) error {
	waiting := map[string][]queue.Waiting{}
	for _, w := range answer.Waiting {
		waiting[w.Queue] = append(waiting[w.Queue], w)
	}
	for _, q := range answer.Queues {
		if err := e.printJSON(struct {
			queue.Status
			Waiting []queue.Waiting `json:"waiting"`
		}{q, append([]queue.Waiting{}, waiting[q.Name]...)}); err != nil {
			return err
		}
	}
	return nil
}

func pauseCommand(e *env, verb, short string, paused bool) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME", Short: short, Args: takes(1, 1)}
	why := addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return e.controlQueue(cmd.Context(), args[0], node.QueueChange{Paused: &paused}, *why)
	}
	return cmd
}

func setQueueCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "set NAME", Short: "Set a queue's concurrency or rate, over what the manifest says", Args: takes(1, 1)}
	concurrency := cmd.Flags().Int("concurrency", 0, "at most this `many` in flight; 0 goes back to the manifest's")
	rate := cmd.Flags().String("rate", "", "at most this `rate`, such as 100/s; \"\" goes back to the manifest's")
	why := addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var change node.QueueChange
		if cmd.Flags().Changed("concurrency") {
			change.Concurrency = concurrency
		}
		if cmd.Flags().Changed("rate") {
			change.Rate = rate
		}
		if change == (node.QueueChange{}) {
			return usage(cmd, "give --concurrency, --rate or both")
		}
		return e.controlQueue(cmd.Context(), args[0], change, *why)
	}
	return cmd
}

func (e *env) controlQueue(ctx context.Context, name string, change node.QueueChange, why api.Why) error {
	var status queue.Status
	if err := e.api.Post(ctx, client.Path("work-queues", name), nil, api.QueueControl{QueueChange: change, Why: why}, &status); err != nil {
		return err
	}
	return e.printQueues(status)
}
