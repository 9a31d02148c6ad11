package command

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/surface/client"
)

// completionWait is the longest that a press of Tab takes.
const completionWait = 2 * time.Second

func completionCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "completion SHELL", Short: "Print the completion script for bash, zsh, fish or powershell", Args: takes(1, 1),
		Long: "Print a shell's completion script. Load it from the shell's start-up file:\n\n" +
			"  bash        source <(tarski completion bash)     (needs the bash-completion package)\n" +
			"  zsh         source <(tarski completion zsh)      (after compinit)\n" +
			"  fish        tarski completion fish | source\n" +
			"  powershell  tarski completion powershell | Out-String | Invoke-Expression",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch root := cmd.Root(); args[0] {
		case "bash":
			return root.GenBashCompletionV2(e.out, true)
		case "zsh":
			return root.GenZshCompletion(e.out)
		case "fish":
			return root.GenFishCompletion(e.out, true)
		case "powershell":
			return root.GenPowerShellCompletionWithDesc(e.out)
		}
		return usage(cmd, "there is no completion for %.40q", args[0]).Suggest(args[0], shells)
	}
	return cmd
}

var shells = []string{"bash", "zsh", "fish", "powershell"}

// source gives candidates, or none if it cannot. It may ignore what has been typed.
type source func(ctx context.Context, e *env, typed string) []string

func words(all ...string) source { return func(context.Context, *env, string) []string { return all } }

// argumentSources completes a command's first argument, or each if its usage ends in "...]".
func argumentSources() map[string]source {
	queues, runs := listed("work-queues", "queues.#.name", nil), listed("runs", "runs.#.lineage", nil)
	effects := func(state string) source { return listed("effects", "effects.#.id", client.Query{"state": state}) }
	return map[string]source{
		"completion": words(shells...), "schema": words("app", "plugin"), "verify": fixtureNames,
		"facts": relationNames, "why-not": relationNames,
		"why": func(ctx context.Context, e *env, typed string) []string {
			return append(relationNames(ctx, e, typed), effects("")(ctx, e, typed)...)
		},
		"effects inspect": effects(""), "effects cancel": effects("open"), "effects unblock": effects("blocked"), "effects retry": effects("failed"),
		"reconcile resolve": listed("reconcile", "attempts.#.attempt_id", nil), "holds waive": listed("holds", "holds.#.id", nil),
		"work-queue inspect": queues, "work-queue pause": queues, "work-queue resume": queues, "work-queue set": queues,
		"lineage fork": lineageNames, "lineage export": lineageNames, "lineage delete": lineageNames,
		"tools call": toolNames, "workflows list": workflowNames, "workflows start": workflowNames,
		"workflows signal": runs, "workflows cancel": runs, "workflows inspect": runs,
	}
}

// flagSources completes a flag of every command, or of the one that is named before it.
func flagSources() map[string]source {
	return map[string]source{
		"lineage": lineageNames, "intent": intentNames, "principal": principalNames, "template": words(examples.Names()...),
		"state": words(append(slices.Clone(record.StateNames[:]), "open", "terminal")...), "workflows list state": words(lineage.RunStates...),
		"outcome": words("succeeded", "failed", "retry"), "session": words("latest"), "seam": words("journaled", "ambient"),
		"code": listed("effects", "effects.#.code", nil),
	}
}

// addCompletions is put off until a shell asks, since cobra keeps flags' functions for the life of the process.
func (e *env) addCompletions(root *cobra.Command) {
	if len(e.Args) == 0 || !strings.HasPrefix(e.Args[0], cobra.ShellCompRequestCmd) {
		return
	}
	root.PersistentPreRunE = nil // the word being completed may be empty
	_ = root.MarkPersistentFlagDirname("app")
	arguments, flags := argumentSources(), flagSources()
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		path := strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")
		if from := arguments[path]; from != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
				if len(args) > 0 && !strings.HasSuffix(cmd.Use, "...]") {
					return nil, cobra.ShellCompDirectiveDefault
				}
				return e.completer(from)(cmd, args, typed)
			}
		} else if cmd.Use == cmd.Name() {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		for name := range flags {
			from := flags[path+" "+name]
			if from == nil {
				from = flags[name]
			}
			_ = cmd.RegisterFlagCompletionFunc(name, e.completer(from)) // it lacks the flag, or inherits it completed
		}
		for _, member := range cmd.Commands() {
			visit(member)
		}
	}
	visit(root)
}

// inert matches what no shell expands or splits, and what cobra's scripts do not take for a directive.
// Some of them evaluate candidates, so any other name has to be typed.
var inert = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.:@/+=-]*$`) })

func (e *env) completer(from source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
		defer cancel()
		// An env of its own says nothing, and can be left behind if it is stuck in a read.
		p := e.Process
		p.Stdout, p.Stderr = io.Discard, io.Discard
		quiet := newEnv(p)
		quiet.app, quiet.store, quiet.server, quiet.lineage = e.app, e.store, e.server, e.lineage
		answer := make(chan []string, 1)
		go func() { answer <- from(ctx, quiet, typed) }()
		var found []string
		select {
		case found = <-answer:
		case <-time.After(completionWait + completionWait/2): // with time to clean up
		}
		offered := slices.DeleteFunc(slices.Clone(found), func(word string) bool {
			return !strings.HasPrefix(word, typed) || !inert().MatchString(word) || slices.Contains(given, word)
		})
		slices.Sort(offered)
		return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
	}
}
