package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/value"
)

// runSummary is what `run` did, and what it leaves.
type runSummary struct {
	api.Session
	Lineage    string `json:"lineage"`
	Appended   int    `json:"appended"`
	Duplicates int    `json:"duplicates"`
	// Effects counts, by state, those of the lineage that this session attempted.
	Effects map[string]int `json:"effects"`
	// Later counts the queued effects of all lineages.
	Later int `json:"later"`
}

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
		return e.conclude(summary)
	}
	return cmd
}

// work waits until the store is idle: through its server, or in a session of this process.
func (e *env) work(ctx context.Context, wait string, s *runSummary) error {
	idle := func() error { return e.api.Post(ctx, client.Path("idle"), nil, api.Wait{Within: wait}, &s.Session) }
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
	return e.api.Get(ctx, client.Path("effect-counts"), client.Query{"lineage": s.Lineage, "session": strconv.Itoa(s.Session.Session)}, &s.Effects)
}

func (e *env) interrupted() error {
	stopped := diag.New("run.interrupted", "stopped before the work was done").WithClass(diag.Failed)
	if e.held == nil {
		return stopped
	}
	return errors.Join(e.drain(), stopped.WithHint("the next `tarski run` goes on from here"))
}

func (e *env) conclude(s runSummary) error {
	if !e.json {
		e.printSummary(s)
	} else if err := e.printJSON(s); err != nil {
		return err
	}
	if err := unreadable(s.Unreadable); err != nil {
		return err
	}
	if s.Parked+s.Blocked+s.Held > 0 {
		return exitAttention
	}
	return nil
}

func (e *env) printSummary(s runSummary) {
	var did []string
	for _, state := range slices.Backward(record.StateNames[:]) {
		if n := s.Effects[state]; n > 0 {
			did = append(did, fmt.Sprintf("%d %s", n, state))
		}
	}
	whose := ""
	if e.held == nil {
		whose = " (the server's)"
	}
	e.printf("session %d%s, lineage %s: %s", s.Session.Session, whose, s.Lineage, cmp.Or(strings.Join(did, ", "), "no attempts"))

	next := e.table()
	for _, left := range []struct {
		n                    int
		noun, state, command string
	}{
		{s.Parked, "attempt", "parked", "reconcile inspect"},
		{s.Blocked, "effect", "blocked", "effects list --state blocked"},
		{s.Held, "hold", "in force", "holds list"},
		{s.Quarantined, "observation", "quarantined", "holds list"},
		{s.Effects[record.Failed.String()], "effect", "failed", "effects list --state failed"},
		{s.Later, "effect", "still queued", "work-queue inspect"},
	} {
		if left.n > 0 {
			next.add(count(left.n, left.noun)+" "+left.state+":", e.commandLine(left.command))
		}
	}
	if next.rows == 0 {
		next.add("next:", e.commandLine("effects list"))
	}
	next.flush()
}

// commandLine spells a command for the user to type, on the same store as this one.
func (e *env) commandLine(command string) string {
	words := []string{"tarski", command}
	for _, flag := range []struct{ name, value, usual string }{{"--app", e.app, "."}, {"--store", e.store, ""}, {"--server", e.server, ""}} {
		if flag.value != flag.usual {
			words = append(words, flag.name, shellWord(flag.value))
		}
	}
	return strings.Join(words, " ")
}

func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/.:_-+=@", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
