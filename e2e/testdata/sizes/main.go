// Sizes is a binary whose workflows take and make values of any size.
package main

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

func pad(n int) string { return strings.Repeat("x", n) }

// send posts n bytes to the provider.
func send(ctx context.Context, n int) (int, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("PROVIDER"), io.LimitReader(rand.Reader, int64(n)))
	if err != nil {
		return 0, err
	}
	response, err := tarski.HTTPClient(ctx).Do(r)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func main() {
	note := tarski.NewSignal[string]("note")
	padding := tarski.NewTool("padding", func(_ context.Context, n int) (string, error) { return pad(n), nil }, tarski.Declaration{})
	cli.Main(padding,
		tarski.NewTool("send", send, tarski.Declaration{Mode: tarski.Ambient, Egress: strings.Fields(os.Getenv("PROVIDER"))}),
		tarski.NewWorkflow("asks", func(f *tarski.Flow, _ int) (int, error) {
			return tarski.CallFunction[int]().Execute(f, "ask", tarski.FunctionCall{Catalog: "c", Function: "f"})
		}),
		tarski.NewWorkflow("takes", func(_ *tarski.Flow, in string) (int, error) { return len(in), nil }),
		tarski.NewWorkflow("gives", func(_ *tarski.Flow, n int) (string, error) { return pad(n), nil }),
		tarski.NewWorkflow("hears", func(f *tarski.Flow, _ int) (int, error) {
			text, err := note.Wait(f, "note", time.Hour)
			return len(text), err
		}),
		tarski.NewWorkflow("steps", func(f *tarski.Flow, n int) (int, error) {
			text, err := padding.Execute(f, "pad", n)
			return len(text), err
		}),
		tarski.NewWorkflow("saves", func(f *tarski.Flow, n int) (int, error) {
			_, err := tarski.State[string]{Key: "k"}.Save(f, "save", pad(n))
			return n, err
		}),
		tarski.NewWorkflow("names", func(f *tarski.Flow, n int) (int, error) {
			_, err := tarski.State[int]{Key: pad(n)}.Save(f, "save", n)
			return n, err
		}),
	)
}
