package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

const neverDispatches = "is a fork or an import, and never dispatches"

func appendCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use: "append FILE|-", Short: "Record observations, all or none", Args: takes(1, 1),
		Long: "Record the observations in a file of JSON Lines, or one JSON array. A bad line stores none of the file.\n" +
			"The effects that they cause are executed by `run` or `serve`.",
		RunE: func(cmd *cobra.Command, args []string) error {
			results, err := e.appendFile(cmd.Context(), args[0])
			if err != nil || !e.json {
				return err
			}
			for _, result := range results {
				if err := e.printJSON(result); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// appendFile appends a file, or standard input for "-", and tells a person how it went.
func (e *env) appendFile(ctx context.Context, name string) ([]lineage.Appended, error) {
	// All of it is read before the store is locked: it may come from another command on that store.
	text, err := e.readInput(name)
	if name == "-" {
		name = "<stdin>"
	}
	if err != nil {
		return nil, diag.From(err).At(diag.Pos{File: name})
	}
	if len(bytes.TrimSpace(text)) == 0 {
		e.warn(diag.New("file.empty", "there is no observation in it").At(diag.Pos{File: name}))
		text = []byte("[]")
	}
	var answer api.Appended
	err = e.during(ctx, "appending "+humanize.IBytes(uint64(len(text))), func(ctx context.Context) error {
		return e.api.Call(ctx, http.MethodPost, client.Path("lineages", e.oneLineage(), "observations"), nil, text, &answer)
	})
	if err != nil {
		return nil, inFile(name, err)
	}
	for _, notice := range answer.Notices {
		notice.Position.File = name
		e.warn(notice.Err())
	}
	if answer.Results == nil {
		answer.Results = []lineage.Appended{answer.Appended}
	}
	if !e.json {
		e.printAppended(answer)
	}
	return answer.Results, nil
}

func (e *env) readInput(name string) ([]byte, error) {
	input := e.Stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, diag.New("file.unreadable", "%w", errors.Unwrap(err))
		}
		defer f.Close()
		input = f
	}
	text, err := io.ReadAll(io.LimitReader(diag.Text(input), api.MaxObservationBytes+1))
	if err != nil {
		return nil, diag.New("file.unreadable", "%w", err)
	}
	if len(text) > api.MaxObservationBytes {
		return nil, api.TooLarge(api.MaxObservationBytes).WithHint("split the file")
	}
	return text, nil
}

func duplicates(results []lineage.Appended) (n int) {
	for _, r := range results {
		if r.Duplicate {
			n++
		}
	}
	return n
}

func (e *env) printAppended(answer api.Appended) {
	repeats := duplicates(answer.Results)
	fresh := len(answer.Results) - repeats
	line := fmt.Sprintf("appended %s to %s", count(fresh, "observation"), e.oneLineage())
	if fresh > 0 {
		line += fmt.Sprintf(", the last at head %d", answer.Head)
	}
	if repeats > 0 {
		line += "; skipped " + count(repeats, "duplicate")
	}
	if answer.Detached {
		line += "; it " + neverDispatches
	}
	e.printf("%s", line)
}
