package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/bench/internal/command"
)

const commandLine = "command line"

// byCommand runs the command that is in folder against a server.
type byCommand struct{ folder, url, token string }

func (c byCommand) tarski(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	cmd := command.In(ctx, c.folder, append(args, "--server", c.url)...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "TARSKI_TOKEN="+c.token), bytes.NewReader(input)
	return cmd.Output()
}

func (c byCommand) observe(ctx context.Context, kind string, n int) error {
	var file []byte
	for i := range n {
		file = append(file, observation(kind, i)...)
	}
	_, err := c.tarski(ctx, file, "append", "-")
	return err
}

func (c byCommand) count(ctx context.Context, relation string) (int, error) {
	rows, err := c.tarski(ctx, nil, "facts", relation, "--json")
	return bytes.Count(rows, []byte("\n")), err
}

func (c byCommand) why(ctx context.Context, fact string) (string, error) {
	proof, err := c.tarski(ctx, nil, "why", fact)
	return string(proof), err
}

func (c byCommand) call(ctx context.Context, tool string, n int) (int, error) {
	return output(c.tarski(ctx, nil, "tools", "call", tool, fmt.Sprintf(`{"n":%d}`, n), "--json"))
}

func (c byCommand) run(ctx context.Context, n int) (int, error) {
	return output(c.tarski(ctx, nil, "workflows", "start", "posts", fmt.Sprintf(`{"n":%d}`, n), "--lineage", runName(n), "--wait", "--json"))
}

func (c byCommand) blob(ctx context.Context, content []byte) ([]byte, error) {
	name, err := c.tarski(ctx, content, "blobs", "put", "-", "--json")
	if err != nil {
		return nil, err
	}
	return c.tarski(ctx, nil, "blobs", "get", gjson.GetBytes(name, "ref").Str)
}
