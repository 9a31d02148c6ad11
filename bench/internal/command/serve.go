package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Server is a running tarski serve.
type Server struct {
	PID int
	URL string `json:"url"`
	// StartUp is the time from starting the process until it said that it serves.
	StartUp time.Duration

	cmd *exec.Cmd
}

// Serve builds the command into an app's folder, and serves that app and its default store on loopback.
func Serve(ctx context.Context, app string) (*Server, error) {
	if err := Build(ctx, filepath.Join(app, "tarski")); err != nil {
		return nil, err
	}
	return Start(ctx, app)
}

// Start is Serve for a folder that has its command already.
func Start(ctx context.Context, app string) (*Server, error) {
	cmd := In(ctx, app, "serve", "--listen", "127.0.0.1:0", "--json", "--log-level", "error")
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{PID: cmd.Process.Pid, cmd: cmd}
	if err := json.NewDecoder(out).Decode(s); err != nil {
		return nil, errors.Join(fmt.Errorf("tarski serve did not start: %w", err), s.Stop())
	}
	s.StartUp = time.Since(began)
	return s, nil
}

// In returns a call of the command that was built into an app's folder. It has none of this
// process's environment, which could name another store.
func In(ctx context.Context, app string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(app, "tarski"), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = app, []string{}, os.Stderr
	return cmd
}

// Stop shuts the server down, and fails unless it was still running and exits cleanly.
func (s *Server) Stop() error {
	return errors.Join(s.cmd.Process.Signal(os.Interrupt), s.cmd.Wait())
}
