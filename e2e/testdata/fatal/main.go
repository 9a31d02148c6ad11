// Fatal is a binary whose tools note that they ran, and then kill their own process.
package main

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

type receipt struct {
	ID string `json:"id"`
}

func die(ctx context.Context, _ struct{}) (receipt, error) {
	calls, err := os.OpenFile("calls", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return receipt{}, err
	}
	fmt.Fprintln(calls, tarski.Key(ctx))
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func main() {
	poison := tarski.NewTool("poison", die, tarski.Declaration{Idempotent: true, MaxAttempts: 2})
	charge := tarski.NewTool("charge", die, tarski.Declaration{})
	checkout := tarski.NewWorkflow("checkout", func(f *tarski.Flow, _ struct{}) (string, error) {
		paid, err := charge.Execute(f, "charge", struct{}{})
		return "paid by " + paid.ID, err
	})
	cli.Main(poison, charge, checkout)
}
