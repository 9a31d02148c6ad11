package command

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

const neverDispatches = "is a fork or an import, and never dispatches"

// A large append is nearly all of this process's heap, which Go would otherwise let double.
const largeAppend, largeAppendGC = 8 << 20, 20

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
	input, place := e.Stdin, diag.Pos{File: "<stdin>"}
	if name != "-" {
		place.File = name
		f, err := os.Open(name)
		if err != nil {
			return nil, diag.New("file.unreadable", "%w", errors.Unwrap(err)).At(place)
		}
		defer f.Close()
		input = f
	}
	body, err := appendBody(input)
	if err != nil {
		return nil, diag.From(err).At(place)
	}
	if isBlank(body) {
		e.warn(diag.New("file.empty", "there is no observation in it").At(place))
		body = sectionOf([]byte("[]"))
	}
	if body.Size() > largeAppend && e.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(largeAppendGC))
	}
	var answer api.Appended
	err = e.during(ctx, "appending "+humanize.IBytes(uint64(body.Size())), func(ctx context.Context) error {
		return e.api.PostFrom(ctx, client.Path("lineages", e.oneLineage(), "observations"), body, &answer)
	})
	if err != nil {
		return nil, inFile(place.File, err)
	}
	for _, notice := range answer.Notices {
		notice.Position.File = place.File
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

// appendBody leaves a large file on disk. Anything else is read whole
// before the store is locked: it may come from another command on that store.
func appendBody(input io.Reader) (*io.SectionReader, error) {
	if f, is := input.(*os.File); is {
		info, err := f.Stat()
		start, unseekable := f.Seek(0, io.SeekCurrent)
		if err == nil && unseekable == nil && largeAppend < info.Size()-start && info.Size()-start <= api.MaxObservationBytes {
			return io.NewSectionReader(measuredFile{f}, start, info.Size()-start), nil
		}
	}
	text, err := io.ReadAll(io.LimitReader(diag.Text(input), api.MaxObservationBytes+1))
	if err != nil {
		return nil, diag.New("file.unreadable", "%w", err)
	}
	if len(text) > api.MaxObservationBytes {
		return nil, api.TooLarge(api.MaxObservationBytes).WithHint("split the file")
	}
	return sectionOf(text), nil
}

func isBlank(body *io.SectionReader) bool {
	text := bufio.NewReader(diag.Text(io.NewSectionReader(body, 0, body.Size())))
	for {
		if r, _, err := text.ReadRune(); err != nil || !unicode.IsSpace(r) {
			return errors.Is(err, io.EOF)
		}
	}
}

// measuredFile fails if it has shrunk, so that part of it is not taken for the whole.
type measuredFile struct{ *os.File }

func (f measuredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = errors.New("the file shrank while it was being read")
	}
	return n, err
}

func sectionOf(text []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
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
