package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/messages"
	"github.com/tarski/tarski/bench/internal/sink"
)

// settle is how long a server is left alone before it counts as idle.
const settle = 2 * time.Second

// idleServer serves the app with the tarski command, and returns its resident MiB once it is idle.
func idleServer(ctx context.Context, parent string) (mib float64, err error) {
	provider := sink.Start(0)
	defer provider.Close()
	folder, err := messages.Setup{Parent: parent}.Write(provider.URL)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	server, err := command.Serve(ctx, folder)
	if err != nil {
		return 0, err
	}
	time.Sleep(settle)
	mib, err = measure.Resident(ctx, server.PID)
	return mib, errors.Join(err, server.Stop())
}
