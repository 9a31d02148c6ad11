package command

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/move"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/host"
)

func storeCommand(e *env) *cobra.Command {
	return group("store", "Work on a store as a whole", moveCommand(e), pruneCommand(e))
}

// moveCommand is the one command that does not go through the API: no node may have either store open.
func moveCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "move postgres://…", Short: "Move the SQLite store to an empty PostgreSQL database", Args: takes(1, 1),
		Long: "Copy the whole store, open effects included, verify the copy, and retire the file so that nothing is sent from both.\n" +
			"Stop the server first. If the move is interrupted, run it again.",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		at, url := e.location(), args[0]
		switch {
		case e.server != "":
			return usage(cmd, "a move needs the store's file: stop the server, and leave out --server")
		case postgres.IsURL(at.Store):
			return usage(cmd, "the store to move must be a SQLite file: name it with --store")
		case !postgres.IsURL(url):
			return usage(cmd, "the place to move to must be a postgres:// URL")
		}
		ctx, shown := e.begin(cmd.Context(), job{doing: "copying and verifying"})
		report, err := move.Run(ctx, at.StorePath(), url)
		shown.stop()
		if err != nil {
			return err
		}
		e.remindOfSecrets(at.StorePath())
		switch {
		case e.json:
			return e.printJSON(report)
		case report.Resumed:
			e.printf("the move to %s is finished", postgres.Redact(url))
		default:
			e.printf("moved and verified %s, %s and %s to %s", count(report.Lineages, "lineage"), count(int(report.Records), "record"),
				count(report.OpenEffects, "open effect"), postgres.Redact(url))
		}
		return nil
	}
	return cmd
}

// remindOfSecrets names the files beside a store that must stay out of the database, and that nodes still need.
func (e *env) remindOfSecrets(store string) {
	for _, secret := range [][2]string{{host.TokenFile(store), host.TokenVariable}, {seal.FileOf(store), seal.Variable}} {
		if _, err := os.Stat(secret[0]); err == nil {
			e.warn(diag.New("store.move.secret", "%s is not part of the store, and was not moved", secret[0]).
				WithHint("give its contents to every node as %s", secret[1]))
		}
	}
}
