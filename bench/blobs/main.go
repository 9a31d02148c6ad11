// Command blobs puts one large blob into a store through the tarski command and gets it out again,
// with and without a server. It prints each rate, and the peak memory of each process.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
)

// ceilingMiB is the resident memory that no process may reach.
const ceilingMiB = 150

func main() {
	mib := flag.Int64("mib", 1024, "the blob's size in MiB")
	parent := flag.String("dir", "", "where to keep the store (default the temporary folder)")
	flag.Parse()
	if err := run(context.Background(), *mib, *parent, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type trial struct {
	folder string
	mib    int64
	out    io.Writer
}

func run(ctx context.Context, mib int64, parent string, out io.Writer) (err error) {
	folder, err := os.MkdirTemp(parent, "tarski-blobs-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	if folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	t := trial{folder: folder, mib: mib, out: out}
	if err := errors.Join(command.Build(ctx, filepath.Join(folder, "tarski")), os.WriteFile(filepath.Join(folder, "tarski.toml"), nil, 0o600)); err != nil {
		return err
	}
	fmt.Fprintf(out, "One blob of %d MiB of random bytes\n", mib)
	if err := t.roundTrip(ctx, "no server"); err != nil {
		return err
	}
	// An empty store, or the second put would find every chunk there.
	if err := os.RemoveAll(filepath.Join(folder, ".tarski")); err != nil {
		return err
	}
	return t.served(ctx)
}

func (t trial) served(ctx context.Context) error {
	server := command.In(ctx, t.folder, "serve", "--listen", "127.0.0.1:0", "--json")
	said, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	if err = json.NewDecoder(said).Decode(new(struct{})); err == nil {
		err = t.roundTrip(ctx, "as a client")
	}
	if err := errors.Join(err, server.Process.Signal(syscall.SIGTERM), server.Wait()); err != nil {
		return err
	}
	return t.report("their server", "", server)
}

func (t trial) roundTrip(ctx context.Context, how string) error {
	sent, received := sha256.New(), sha256.New()
	var printed bytes.Buffer
	put := command.In(ctx, t.folder, "blobs", "put", "-")
	put.Stdin, put.Stdout = io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), t.mib<<20), sent), &printed
	if err := t.timed("put, "+how, put); err != nil {
		return err
	}
	ref := strings.TrimSpace(printed.String())
	get := command.In(ctx, t.folder, "blobs", "get", ref)
	get.Stdout = received
	if err := t.timed("get, "+how, get); err != nil {
		return err
	}
	if ref != fmt.Sprintf("sha256:%x", sent.Sum(nil)) || !bytes.Equal(sent.Sum(nil), received.Sum(nil)) {
		return fmt.Errorf("sent %x, was told %s, and received %x", sent.Sum(nil), ref, received.Sum(nil))
	}
	return nil
}

func (t trial) timed(name string, cmd *exec.Cmd) error {
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return t.report(name, fmt.Sprintf("%.0f MiB/s", float64(t.mib)/time.Since(began).Seconds()), cmd)
}

func (t trial) report(name, rate string, ended *exec.Cmd) error {
	state := ended.ProcessState
	peak := measure.Peak(state)
	fmt.Fprintf(t.out, "  %-18s %10s %7.1f s of CPU %6.1f MiB peak RSS, target under %d\n", name, rate, (state.UserTime() + state.SystemTime()).Seconds(), peak, ceilingMiB)
	if peak >= ceilingMiB {
		return fmt.Errorf("%s: the peak is not under %d MiB", name, ceilingMiB)
	}
	return nil
}
