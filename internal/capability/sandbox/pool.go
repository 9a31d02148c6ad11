package sandbox

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

const (
	maxWorkers   = 4
	startTimeout = 30 * time.Second
)

// Pool makes the attempts of sandbox.eval. It starts no process until it is asked to evaluate.
type Pool struct {
	// idle has one entry for each job that may start, which is nil until it has needed a process.
	idle chan *process
}

// NewPool returns a pool that leaves half the processors to everything else.
func NewPool() *Pool {
	p := &Pool{idle: make(chan *process, min(max(runtime.GOMAXPROCS(0)/2, 1), maxWorkers))}
	for range cap(p.idle) {
		p.idle <- nil
	}
	return p
}

// Close waits for the jobs that are running, and ends the processes.
func (p *Pool) Close() {
	for range cap(p.idle) {
		if w := <-p.idle; w != nil {
			w.end()
		}
	}
}

// Attempt implements effect.Tool.
func (p *Pool) Attempt(ctx context.Context, call effect.Call) effect.Result {
	j, err := readJob(call.Request.Input)
	if err != nil {
		return effect.Result{Outcome: effect.Refused, Code: diag.Code(err), Detail: diag.From(err).Message}
	}
	switch a, err := p.run(ctx, j); {
	case err != nil:
		return effect.Result{Outcome: effect.NotTaken, Code: "sandbox.unavailable", Detail: err.Error()}
	case a.Code != "":
		return (&effect.Failure{Code: string(a.Code), Message: a.Detail, Source: Name}).Result()
	default:
		return effect.Returned(a.Output)
	}
}

func (p *Pool) run(ctx context.Context, j Job) (a answer, err error) {
	var w *process
	select {
	case w = <-p.idle:
	case <-ctx.Done():
		return a, ctx.Err()
	}
	defer func() { p.idle <- w }()
	if w == nil {
		if w, err = start(ctx); err != nil {
			return a, fmt.Errorf("no process could be started for the script: %w", err)
		}
	}
	limit := time.Duration(j.TimeoutMS) * time.Millisecond
	err = w.within(ctx, limit, func() error {
		if err := w.jobs.Encode(j); err != nil {
			return err
		}
		return w.answers.Decode(&a)
	})
	if err == nil && !a.Spent {
		return a, nil
	}
	lastWords := w.end()
	switch w = nil; {
	case err == nil || ctx.Err() != nil:
		return a, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return failed(ErrTime, "stopped after %s", limit), nil
	case exhausted.MatchString(lastWords):
		return failed(ErrMemory, "stopped at %d MiB of memory, or nested too deep", maxMemory>>20), nil
	}
	return a, fmt.Errorf("the script's process ended: %s", describe(lastWords, err))
}

// exhausted matches what the watchdog, the Go runtime and its race detector say as they give up.
var exhausted = regexp.MustCompile(outOfMemory + `|cannot allocate|failed to allocate|address space|stack overflow|stack exceeds`)

// process is a worker, as its parent sees it.
type process struct {
	cmd     *exec.Cmd
	jobs    *gob.Encoder
	answers *gob.Decoder
	stderr  opening
}

func start(ctx context.Context) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	w := &process{cmd: &exec.Cmd{Path: path, Args: []string{workerName}, Env: []string{}, WaitDelay: time.Second}}
	w.cmd.Stderr = &w.stderr
	in, err := w.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := w.cmd.StdoutPipe()
	if err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	from := bufio.NewReader(out)
	w.jobs, w.answers = gob.NewEncoder(in), gob.NewDecoder(from)
	err = w.within(ctx, startTimeout, func() (err error) {
		for line := ""; err == nil && !strings.HasSuffix(line, greeting); {
			line, err = from.ReadString('\n')
		}
		return err
	})
	if err != nil {
		return nil, errors.New(describe(w.end(), err))
	}
	return w, nil
}

// within kills the process unless talk is over in time.
func (w *process) within(ctx context.Context, limit time.Duration, talk func() error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	spare := context.AfterFunc(ctx, w.kill)
	if err := talk(); spare() {
		return err
	}
	return ctx.Err()
}

func (w *process) kill() { _ = w.cmd.Process.Kill() } // it may have ended already

// end returns how the process's standard error began.
func (w *process) end() string {
	w.kill()
	_ = w.cmd.Wait() // it never ends well
	return string(w.stderr)
}

func describe(lastWords string, err error) string {
	if line, _, _ := strings.Cut(strings.TrimSpace(lastWords), "\n"); line != "" {
		return line
	}
	return err.Error()
}

// opening keeps the start of what is written to it.
type opening []byte

func (o *opening) Write(p []byte) (int, error) {
	const most = 64 << 10
	*o = append(*o, p[:min(len(p), most-len(*o))]...)
	return len(p), nil
}
