package command

import (
	"encoding/json"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/surface/client"
)

func whyCommand(e *env) *cobra.Command {
	return explainCommand(e, "subject", &cobra.Command{
		Use: "why FACT|EFFECT-ID|HOLD-ID", Short: "Prove a fact, an effect or a hold, down to the observations",
		Long:    "Prove a fact, in which _ stands for any value, or an effect as things stood when it was admitted.",
		Example: `  tarski why 'intent.refund("o-1", _, _)'`,
	})
}

func whyNotCommand(e *env) *cobra.Command {
	return explainCommand(e, "fact", &cobra.Command{
		Use: "why-not FACT", Short: "Show which conditions fail, or what keeps an intent from being sent",
		Example: `  tarski why-not 'intent.refund("o-1", _, _)'`,
	})
}

// explainCommand has cmd give its argument, as that parameter, to the route of its own name.
func explainCommand(e *env, parameter string, cmd *cobra.Command) *cobra.Command {
	at := addHead(cmd, "answer as of this `head`, under the rules of that time")
	cmd.Args = takes(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var answer json.RawMessage
		query := client.Query{parameter: args[0], "lineage": e.lineage, "at": strconv.FormatUint(*at, 10)}
		if err := e.api.Get(cmd.Context(), client.Path(cmd.Name()), query, &answer); err != nil {
			return err
		}
		if e.json {
			return e.printRaw(answer)
		}
		var explanation history.Explanation
		if err := json.Unmarshal(answer, &explanation); err != nil {
			return err
		}
		if explanation.Head == 0 {
			e.warnEmpty()
		}
		_, err := e.out.WriteString(explanation.String())
		return err
	}
	return cmd
}
