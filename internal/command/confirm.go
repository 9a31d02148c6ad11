package command

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
)

const codeNobodyToAsk = "confirmation.needed"

// addConfirm gives a command --yes. Without that, what it returns fails unless a person at a terminal agrees.
func (e *env) addConfirm(cmd *cobra.Command) func(question string) error {
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return func(question string) error {
		if *yes {
			return nil
		}
		if f, ok := e.Stdin.(*os.File); !ok || !isatty.IsTerminal(f.Fd()) && !isatty.IsCygwinTerminal(f.Fd()) {
			return diag.New(codeNobodyToAsk, "nothing was changed, since there is no terminal to ask at").WithHint("add --yes to go ahead")
		}
		// Other commands can have the store while the person thinks.
		if err := errors.Join(e.out.Flush(), e.release()); err != nil {
			return err
		}
		fmt.Fprintf(e.Stderr, "%s [y/N] ", printable(question))
		answer, _ := bufio.NewReader(e.Stdin).ReadString('\n') // no answer is no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return diag.New("confirmation.declined", "nothing was changed").WithClass(diag.Failed)
		}
		return nil
	}
}
