package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/everything"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

const goAPI = "Go API"

type inGo struct {
	runtime *tarski.Runtime
	code    everything.Code
	callers int
}

func runName(n int) string { return fmt.Sprint("run-", n) }

func (g inGo) observe(ctx context.Context, kind string, n int) error {
	return measure.Each(ctx, g.callers, 0, n, func(ctx context.Context, i int) error {
		_, err := g.runtime.Append(ctx, "main", tarski.Observation{Kind: kind, Payload: sink.NewMessage(i)})
		return err
	})
}

func (g inGo) count(ctx context.Context, relation string) (int, error) {
	rows, err := g.runtime.Facts(ctx, "main", relation)
	return len(rows), err
}

func (inGo) why(context.Context, string) (string, error) { return "", errors.ErrUnsupported }

func (g inGo) call(ctx context.Context, tool string, n int) (int, error) {
	if tool == "echo" {
		out, err := g.code.Echo.InvokeTransient(ctx, g.runtime, everything.Number{N: n})
		return out.N, err
	}
	out, err := g.code.Post.Call(ctx, g.runtime, "main", "", everything.Number{N: n})
	return out.N, err
}

func (g inGo) run(ctx context.Context, n int) (int, error) {
	out, err := g.code.Posts.Run(ctx, g.runtime, runName(n), everything.Number{N: n})
	return out.N, err
}

func (g inGo) blob(ctx context.Context, content []byte) ([]byte, error) {
	name, err := g.runtime.StoreBlob(ctx, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	stored, _, err := g.runtime.OpenBlob(ctx, name)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(stored)
}
