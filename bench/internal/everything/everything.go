// Package everything is an app that uses each feature: effects, timers, a model, rules, Go tools and a workflow.
package everything

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/sink"
)

// Steps is how many messages a run of the workflow posts.
const Steps = 3

//go:embed app
var files embed.FS

// Write makes the app in folder, with settings added to its manifest.
func Write(folder, sinkURL, modelURL, settings string) error {
	app, _ := fs.Sub(files, "app") // it is embedded
	if err := os.CopyFS(folder, app); err != nil {
		return err
	}
	manifest, _ := fs.ReadFile(app, "tarski.toml")
	text := strings.NewReplacer("http://sink.invalid", sinkURL, "http://model.invalid", modelURL).Replace(string(manifest))
	return os.WriteFile(filepath.Join(folder, "tarski.toml"), []byte(text+settings), 0o600)
}

// Number is the input and output of the tools and the workflow. Each answers with the number that it was given.
type Number struct {
	N int `json:"n"`
}

// Code is the part of the app that is written in Go.
type Code struct {
	// Echo is ambient, and does nothing else.
	Echo *tarski.Tool[Number, Number]
	// Post is journaled, and posts message N.
	Post *tarski.Tool[Number, Number]
	// Posts posts the messages from N on, one a step.
	Posts *tarski.Workflow[Number, Number]
}

// NewCode returns code that posts to sinkURL.
func NewCode(sinkURL string) Code {
	client := sink.Client(64)
	c := Code{
		Echo: tarski.NewTool("echo", func(_ context.Context, in Number) (Number, error) { return in, nil }, tarski.Declaration{Mode: tarski.Ambient}),
		Post: tarski.NewTool("post", func(ctx context.Context, in Number) (Number, error) {
			return in, sink.Post(ctx, client, sinkURL, "", sink.NewMessage(in.N))
		}, tarski.Declaration{Mode: tarski.Journaled}),
	}
	c.Posts = tarski.NewWorkflow("posts", func(f *tarski.Flow, in Number) (Number, error) {
		for i := range Steps {
			if _, err := c.Post.Execute(f, fmt.Sprint("post-", i), Number{in.N + i}); err != nil {
				return Number{}, err
			}
		}
		return in, nil
	})
	return c
}

// Definitions returns it for registering.
func (c Code) Definitions() []tarski.Definition { return []tarski.Definition{c.Echo, c.Post, c.Posts} }
