package command

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func holdsCommand(e *env) *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List violations, rule errors and quarantined observations", Args: takes(0, 0)}
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		var answer node.HoldList
		if err := e.api.Get(cmd.Context(), client.Path("holds"), client.Query{"lineage": e.lineage}, &answer); err != nil {
			return err
		}
		err := newListing(e, "ID LINEAGE CODE RELEASES DETAIL", func(h lineage.HoldView) []string {
			return []string{h.ID, h.Lineage, h.Code, strconv.Itoa(len(h.Releases)), h.Detail}
		}).all(answer.Holds, "no holds")
		return errors.Join(err, unreadable(answer.Unreadable))
	}
	return group("holds", "List and waive what keeps intents from going out", list, waiveCommand(e))
}

func waiveCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "waive HOLD-ID", Short: "Show what a hold keeps back and, once you confirm, let it go", Args: takes(1, 1)}
	confirm, why := e.addConfirm(cmd), addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var hold lineage.HoldView
		if err := e.api.Get(cmd.Context(), client.Path("holds", args[0]), client.Query{"lineage": e.lineage}, &hold); err != nil {
			return err
		}
		if err := e.printHold(hold); err != nil {
			return err
		}
		if err := confirm("Waive it?"); err != nil {
			return err
		}
		waiver := api.Waiver{Token: hold.Token, Why: *why}
		if err := e.api.Post(cmd.Context(), client.Path("holds", hold.ID, "waive"), client.Query{"lineage": hold.Lineage}, waiver, &hold); err != nil {
			return err
		}
		if !e.json {
			e.printf("waived %s", hold.ID)
		}
		return nil
	}
	return cmd
}

func (e *env) printHold(hold lineage.HoldView) error {
	if e.json {
		return e.printJSON(hold)
	}
	e.printf("%s in lineage %s: %s: %s", hold.ID, hold.Lineage, hold.Code, hold.Detail)
	e.printf("waiving it releases %s", count(len(hold.Releases), "intent"))
	return newListing(e, "INTENT VALUES EFFECT", func(h lineage.Held) []string {
		return []string{h.Intent, string(h.Values), h.Effect}
	}).all(hold.Releases, "")
}
