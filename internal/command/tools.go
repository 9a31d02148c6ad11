package command

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func toolsCommand(e *env) *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the tools and their declarations", Args: takes(0, 0)}
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		var answer api.Tools
		if err := e.api.Get(cmd.Context(), client.Path("tools"), nil, &answer); err != nil {
			return err
		}
		return newListing(e, "NAME MODE IDEMPOTENT DESCRIPTION", func(t node.ToolInfo) []string {
			return []string{t.Name, t.Mode, strconv.FormatBool(t.Idempotent), brief(t.Description)}
		}).all(answer.Tools, "no tools")
	}
	return group("tools", "List and call tools", list, callCommand(e))
}

// seamRoutes has the route for each value of --seam.
var seamRoutes = map[effect.Mode]string{effect.Undeclared: "call", effect.Journaled: "execute", effect.Ambient: "invoke-transient"}

func callCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "call TOOL [JSON|-]", Short: "Call a tool, and print its output", Args: takes(1, 2)}
	seam := cmd.Flags().String("seam", "", "the `seam`, journaled or ambient (default ambient for a tool declared so, else journaled)")
	key := cmd.Flags().String("key", "", "an idempotency `key`: the same call under it gives the first result")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		route, known := seamRoutes[effect.Mode(*seam)]
		if !known {
			return usage(cmd, "--seam is journaled or ambient, not %.40q", *seam)
		}
		if cmd.Flags().Changed("key") && (strings.TrimSpace(*key) == "" || printable(*key) != *key) {
			return usage(cmd, "--key is empty, or has a control character")
		}
		input, err := e.jsonArgument(cmd, args[1:])
		if err != nil {
			return err
		}
		// There is always a key, since the client may send again when a server leaves.
		e.api.Key = cmp.Or(*key, rand.Text())
		var answer api.ToolOutput
		err = e.api.Post(cmd.Context(), client.Path("tools", args[0], route), nil, api.ToolCall{Lineage: e.lineage, Input: input}, &answer)
		if err != nil {
			return e.unanswered(err)
		}
		return e.printResult(answer, "%s", answer.Output)
	}
	return cmd
}

// unanswered tells of a call that gave no output. One that only waits for a session has not gone wrong.
func (e *env) unanswered(err error) error {
	again := "for its result, repeat this command with --key " + shellWord(e.api.Key)
	if diag.Code(err) == "server.interrupted" {
		return diag.From(err).WithHint("the call may have been admitted: %s", again)
	}
	problem, answered := errors.AsType[*api.Problem](err)
	if !answered {
		return err
	}
	if e.json {
		if err := e.printJSON(problem); err != nil {
			return err
		}
	}
	switch {
	case problem.Code == "effect.queued":
		e.remark("admitted as %s; `%s` will execute it\n%s", problem.Effect, e.commandLine("run"), again)
		return nil
	case problem.Pending:
		return problem.Err().WithClass(diag.Failed).WithHint("%s; %s", problem.Hint, again)
	}
	return err
}
