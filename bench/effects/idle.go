package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

// settle is how long a server is left alone before it counts as idle.
const settle = 2 * time.Second

// idleServer builds the tarski command, serves the app with it, and returns its resident MiB once it is idle.
func idleServer(ctx context.Context, parent string) (mib float64, err error) {
	provider := sink.Start(0)
	defer provider.Close()
	folder, err := writeApp(parent, provider.URL)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	binary, store := filepath.Join(folder, "tarski"), filepath.Join(folder, "store.db")
	if err := command.Build(ctx, binary); err != nil {
		return 0, err
	}

	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	var log bytes.Buffer
	server := exec.CommandContext(ctx, binary, "serve", "--app", folder, "--store", store, "--listen", "127.0.0.1:0")
	server.Dir, server.Stdout, server.Stderr = folder, &log, &log
	if err := server.Start(); err != nil {
		return 0, err
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // its log says more than its status
		close(exited)
	}()
	defer func() { stop(); <-exited }()

	for {
		holder, _ := sqlite.Holder(store)
		select {
		case <-exited:
			return 0, fmt.Errorf("tarski serve did not stay up:\n%s", &log)
		case <-time.After(settle):
		}
		if holder.URL != "" { // it was already listening before that wait
			return measure.Resident(ctx, server.Process.Pid)
		}
	}
}
