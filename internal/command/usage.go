package command

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/surface/api"
)

func usage(cmd *cobra.Command, format string, args ...any) *diag.Error {
	return diag.New("usage", format, args...).WithHint("see `%s --help`", cmd.CommandPath())
}

// takes checks the number of arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usage(cmd, "write it as: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}

// refuseEmpty keeps an unset shell variable from selecting a default store, or every effect.
func refuseEmpty(cmd *cobra.Command, args []string) error {
	for _, name := range []string{"app", "store", "server", "lineage", "state", "code", "intent", "session", "listen", "cursor", "output", "principal"} {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return usage(cmd, "--%s is empty", name)
		}
	}
	if slices.Contains(args, "") {
		return usage(cmd, "an argument is empty")
	}
	return nil
}

// addHead gives a command --at, which is 0 if it is left out.
func addHead(cmd *cobra.Command, meaning string) *uint64 {
	at := cmd.Flags().Uint64("at", 0, meaning)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("at") && *at == 0 {
			return usage(cmd, "heads count from 1")
		}
		return nil
	}
	return at
}

func addReason(cmd *cobra.Command) *api.Why {
	why := new(api.Why)
	cmd.Flags().StringVar((*string)(&why.Reason), "reason", "", "why, as `text` for the record")
	return why
}

// jsonArgument reads an optional argument that is JSON, or - for standard input.
func (e *env) jsonArgument(cmd *cobra.Command, args []string) (raw json.RawMessage, err error) {
	if len(args) == 0 {
		return nil, nil
	}
	text := []byte(args[0])
	if args[0] == "-" {
		if text, err = io.ReadAll(io.LimitReader(diag.Text(e.Stdin), effect.MaxInput+1)); err != nil {
			return nil, err
		}
	}
	if len(text) > effect.MaxInput {
		return nil, api.TooLarge(effect.MaxInput)
	}
	if err := json.Unmarshal(text, &raw); err != nil {
		return nil, usage(cmd, "the input is not JSON: %w", err)
	}
	return raw, nil
}
