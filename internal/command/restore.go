package command

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func restoreCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE|--status|--end", Short: "Replace the store with a backup, and send nothing twice", Args: takes(0, 1),
		Long: "Verify a backup and put it in the store's place, keeping what was there in a file.\n" +
			"Every open write that is unsafe to repeat parks as store.restored, and new admissions are blocked until --end.",
	}
	end := cmd.Flags().Bool("end", false, "end the restore, once all that was lost has come in again")
	status := cmd.Flags().Bool("status", false, "say whether a restore is pending, and what it has parked and blocked")
	why := addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var state node.Restoration
		switch ctx := cmd.Context(); {
		case len(args) == 1 == (*end || *status), *end && *status:
			return usage(cmd, "give one of a FILE, --status and --end")
		case why.Reason != "" && !*end:
			return usage(cmd, "--reason goes with --end")
		case *end:
			err = e.api.Post(ctx, client.Path("restore", "end"), nil, why, &state)
		case *status:
			err = e.api.Get(ctx, api.RestorePath, nil, &state)
		default:
			return e.restore(ctx, args[0])
		}
		if err != nil {
			return err
		}
		return e.printRestoration(state)
	}
	return cmd
}

func (e *env) restore(ctx context.Context, name string) error {
	if e.server == "" && e.isStore(name) {
		return diag.New("restore.file.invalid", "this is the store itself").At(diag.Pos{File: name}).WithHint("name a file that `tarski backup` made")
	}
	if err := sqlite.Gather(ctx, name); err != nil {
		return err
	}
	f, err := os.Open(name)
	if err != nil {
		return fileError("file.unreadable", name, err)
	}
	defer f.Close()
	done, err := e.restoreFrom(e.catchSignals(ctx), f)
	if err != nil {
		return err
	}
	if len(done.LeftOut) > 0 {
		e.warn(diag.New("backup.partial", "these lineages were damaged when a backup was made, and count as deleted: %q", done.LeftOut))
	}
	if e.json {
		return e.printJSON(done)
	}
	e.printf("restored %s, as of %s", describeContents(done.Contents), moment(done.Taken))
	if done.Replaced != "" {
		e.printf("what the store held before is kept in %s", done.Replaced)
	}
	return e.printRestoration(node.Restoration{Pending: true, Parked: done.Parked})
}

// restoreFrom goes through a server if there is one. Otherwise the store may be missing or past
// opening, so there is no node to ask until the backup is in place.
func (e *env) restoreFrom(ctx context.Context, f *os.File) (done node.Restored, err error) {
	ctx, m := e.begin(ctx, job{doing: "restoring", bytes: true, total: sizeOf(f)})
	defer m.stop()
	backup, at := &watched{from: io.TeeReader(f, m)}, e.location()
	defer func() {
		if cause := backup.failure(); cause != nil {
			err = fileError("file.unreadable", f.Name(), cause)
		}
	}()
	if holder, _ := sqlite.Holder(at.StorePath()); e.server != "" || holder.URL != "" && !at.Shared() {
		return done, e.api.Upload(ctx, api.RestorePath, nil, backup, &done)
	}
	a, err := at.Load()
	if err != nil {
		return done, err
	}
	staged, err := at.Stage(ctx, backup, a, e.Getenv(seal.Variable))
	if err != nil {
		return done, err
	}
	defer staged.Discard()
	if done, err = staged.Install(ctx, lockWait); err != nil {
		return done, err
	}
	var state node.Restoration
	if err := e.api.Get(ctx, api.RestorePath, nil, &state); err != nil {
		e.remark("the backup is in place, but the store does not open")
		return done, err
	}
	done.Parked = state.Parked
	return done, nil
}

func (e *env) printRestoration(r node.Restoration) error {
	switch {
	case e.json:
		return e.printJSON(r)
	case r.Pending:
		e.printPendingRestore()
	case r.Ended != nil:
		e.printf("the restore was ended by %s at %s, and new admissions go out", r.Ended.Actor, moment(r.Ended.At))
	default:
		e.printf("the store has never been restored")
	}
	selection := "--code " + lineage.CodeRestored
	if r.Parked > 0 {
		e.printf("%s parked that may have gone out: %s", count(r.Parked, "effect"), e.commandLine("reconcile inspect "+selection))
	}
	if r.Blocked > 0 {
		e.printf("%s blocked that may have gone out: %s", count(r.Blocked, "effect"), e.commandLine("effects list --state blocked "+selection))
	}
	if r.Parked+r.Blocked > 0 {
		e.printf("  settle each, as the provider has it: %s", e.commandLine("reconcile resolve ATTEMPT --outcome succeeded|failed|retry"))
	}
	if r.Blocked > 0 && !r.Pending {
		e.printf("  then send the blocked ones that are left: %s", e.commandLine("effects unblock "+selection))
	}
	return nil
}

func (e *env) printPendingRestore() {
	e.printf("%s: new admissions are blocked until: %s", lineage.CodeRestored, e.commandLine("restore --end --reason TEXT"))
}
