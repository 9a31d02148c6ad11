package command

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/version"
)

func versionCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this program's version, and the newest store format that it opens", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error { return e.printVersion() },
	}
}

// addVersionFlag is in place of cobra's own, which knows nothing of --json.
func (e *env) addVersionFlag(root *cobra.Command) {
	asked, otherwise := root.Flags().Bool("version", false, "print the version"), root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *asked && len(args) == 0 {
			return e.printVersion()
		}
		return otherwise(cmd, args)
	}
}

// storeFormat has the newest frame encoding, and the last migration of each backend.
type storeFormat struct {
	Frame    int `json:"frame"`
	SQLite   int `json:"sqlite"`
	Postgres int `json:"postgres"`
}

func (e *env) printVersion() error {
	v := struct {
		version.Build
		Go       string      `json:"go"`
		Platform string      `json:"platform"`
		Store    storeFormat `json:"store_format"`
	}{version.Current(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, storeFormat{journal.Version, sqlite.Format(), postgres.Format()}}
	if e.json {
		return e.printJSON(v)
	}
	e.printf("tarski %s", v.Version)
	if v.Commit != "" {
		e.printf("commit        %s", v.Commit)
	}
	e.printf("built with    %s for %s", v.Go, v.Platform)
	e.printf("store format  frame %d, SQLite schema %d, PostgreSQL schema %d", v.Store.Frame, v.Store.SQLite, v.Store.Postgres)
	return nil
}
