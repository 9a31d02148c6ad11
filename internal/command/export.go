package command

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func exportCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use: "export [NAME [FILE]]", Short: "Write a lineage and its programs to a new file, or to standard output", Args: takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := append(args, e.oneLineage())[0]
			if len(args) < 2 || args[1] == "-" {
				return e.export(cmd.Context(), name, e.out, isTerminal(e.Stdout))
			}
			if err := e.exportFile(cmd.Context(), name, args[1]); err != nil {
				return err
			}
			return e.printResult(map[string]string{"lineage": name, "file": args[1]}, "exported %s to %s", name, args[1])
		},
	}
}

// exportFile leaves no file unless it is whole.
func (e *env) exportFile(ctx context.Context, name, path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return diag.New("file.exists", "there is already a file %s", path).WithHint("remove it, or choose another name")
	}
	if err != nil {
		return unwritable(err)
	}
	err = e.export(ctx, name, f, false)
	if closing := errors.Join(f.Sync(), f.Close()); err == nil && closing != nil {
		err = unwritable(closing)
	}
	if err != nil {
		_ = os.Remove(path) // import refuses it anyway
	}
	return err
}

func (e *env) export(ctx context.Context, name string, to io.Writer, onScreen bool) error {
	if !onScreen {
		_, shown := e.begin(ctx, job{doing: "exporting", bytes: true})
		defer shown.stop()
		to = io.MultiWriter(to, shown)
	}
	answer, err := e.api.Open(ctx, http.MethodGet, client.Path("lineages", name, "export"), nil, nil)
	if err != nil {
		return err
	}
	defer answer.Close()
	lines := bufio.NewReader(answer)
	var line []byte
	for {
		next, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		line = next
		if _, err := to.Write(line); err != nil {
			return unwritable(err)
		}
	}
	if string(bytes.TrimSpace(line)) == history.ExportEnd {
		return nil
	}
	var problem api.Problem
	if json.Unmarshal(line, &problem) == nil && problem.Code != "" {
		return problem.Err()
	}
	return diag.New("server.interrupted", "the export was cut short").WithClass(diag.Unavailable)
}

func importCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use: "import FILE|- [NEW]", Short: "Check an export, and store it as a lineage that never dispatches", Args: takes(1, 2),
		Long: "Check all of an export, then store it under the name NEW, or --lineage, or else the one that it was exported under.",
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := e.openExport(args[0])
			if err != nil {
				return diag.New("file.unreadable", "%w", err)
			}
			defer file.Close()
			var imported history.Listed
			ctx, shown := e.begin(cmd.Context(), job{doing: "importing", bytes: true, total: sizeOf(file)})
			err = e.api.Upload(ctx, client.Path("imports"), client.Query{"name": append(args, e.lineage)[1]}, io.TeeReader(file, shown), &imported)
			shown.stop()
			if err != nil && args[0] != "-" {
				return inFile(args[0], err)
			}
			if err != nil {
				return err
			}
			return e.printCopy("imported", imported)
		},
	}
}

// openExport reads all of standard input before the store is locked: it may come from an export of that store.
func (e *env) openExport(path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(path)
	}
	text, err := io.ReadAll(io.LimitReader(e.Stdin, history.MaxExport+1))
	return io.NopCloser(bytes.NewReader(text)), err
}
