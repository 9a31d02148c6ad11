package main

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tarski/tarski/bench/internal/command"
)

// writeApp makes a folder with the workload as an app, in which each input relation has a kind of its own name.
func (w workload) writeApp(parent string) (string, error) {
	var manifest strings.Builder
	for relation := range w.arity {
		if relation != w.result {
			fmt.Fprintf(&manifest, "[[mappers]]\nkind = %[1]q\nrelation = %[1]q\ncolumns = { a = \"a\", b = \"b\" }\n", relation)
		}
	}
	return command.WriteApp(parent, manifest.String(), w.tarskiRules())
}

// store builds the tarski command into the app's folder, and appends each fact as one observation.
func (w workload) store(ctx context.Context, app string, shrink int) error {
	if err := command.Build(ctx, filepath.Join(app, "tarski")); err != nil {
		return err
	}
	var lines bytes.Buffer
	w.facts(seeded(), shrink, func(relation string, a, b int) {
		fmt.Fprintf(&lines, `{"kind":%q,"payload":{"a":%d,"b":%d}}`+"\n", relation, a, b)
	})
	appending := command.In(ctx, app, "append", "-")
	appending.Stdin = &lines
	return appending.Run()
}

// respell turns a row of the table that tarski facts prints into gringo's spelling, and its heading into nothing.
func respell(line []byte, relation string) []byte {
	cells := bytes.Fields(line)
	if len(cells) == 0 || cells[0][0] < '0' || cells[0][0] > '9' {
		return nil
	}
	return fmt.Appendf(nil, "%s(%s).", relation, bytes.Join(cells, []byte(",")))
}
