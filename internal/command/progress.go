package command

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"
	"github.com/schollz/progressbar/v3"

	"github.com/tarski/tarski/internal/progress"
)

const (
	// progressDelay keeps quick commands quiet.
	progressDelay = 500 * time.Millisecond
	progressEvery = 200 * time.Millisecond
)

// job describes long work to a person. All its words are ours, never a user's.
type job struct {
	doing string
	// bytes says that the meter is written to. Otherwise it counts the records that this process reads from a store.
	bytes bool
	// total is 0 if it is not known.
	total int64
	// status, if set, is asked for the words to show in place of a count.
	status func(context.Context) string
}

// meter is the line on standard error that shows a job. Bytes written to it count as done.
type meter struct {
	done atomic.Int64
	// stop erases the line. Call it before printing to standard output; calling it again is harmless.
	stop func()
}

func (m *meter) Write(p []byte) (int, error) {
	m.done.Add(int64(len(p)))
	return len(p), nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// showsProgress reports whether a person is watching standard error.
func (e *env) showsProgress() bool {
	return !e.json && isTerminal(e.stderr.w) && e.Getenv("TERM") != "dumb"
}

// begin shows a job once it has proved slow. Work in this process counts itself through the returned context.
func (e *env) begin(ctx context.Context, j job) (context.Context, *meter) {
	m := &meter{stop: func() {}}
	if !e.showsProgress() {
		return ctx, m
	}
	showing, cancel := context.WithCancel(ctx)
	var shown sync.WaitGroup
	shown.Go(func() { m.show(showing, j, e.stderr) })
	m.stop = func() {
		cancel()
		shown.Wait()
	}
	if j.bytes {
		return ctx, m
	}
	return progress.Into(ctx, &m.done), m
}

// during is begin around one call that prints nothing to standard output.
func (e *env) during(ctx context.Context, doing string, work func(context.Context) error) error {
	ctx, m := e.begin(ctx, job{doing: doing})
	defer m.stop()
	return work(ctx)
}

func (m *meter) show(ctx context.Context, j job, screen *lockedWriter) {
	length := j.total
	if length <= 0 {
		length = -1
	}
	bar := progressbar.NewOptions64(length, progressbar.OptionSetWriter(screen.w), progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))
	bar.StartWithoutRender()
	defer screen.overlay(func() {}, nil)
	for wait := progressDelay; ; wait = progressEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		done := m.done.Load()
		words := j.describe(ctx, done)
		// A terminal that cannot be written to does not fail the job.
		screen.overlay(func() {
			bar.Describe(words)
			if j.total > 0 {
				_ = bar.Set64(min(done, j.total-1)) // a full bar would draw no more
			}
		}, func() { _ = bar.Clear() })
	}
}

func (j job) describe(ctx context.Context, done int64) string {
	var status string
	switch {
	case j.status != nil:
		status = j.status(ctx)
	case done > 0 && j.bytes:
		status = humanize.IBytes(uint64(done))
	case done > 0:
		status = count(int(done), "record") + " read"
	}
	if status == "" {
		return j.doing
	}
	return j.doing + ": " + status
}

// lockedWriter lets the node's goroutines log while the command writes, and while a meter is shown.
type lockedWriter struct {
	mu    sync.Mutex
	w     io.Writer
	erase func()
}

func (l *lockedWriter) Write(p []byte) (n int, err error) {
	l.overlay(func() { n, err = l.w.Write(p) }, nil)
	return n, err
}

// overlay erases the last unfinished line and draws. Whatever is written next calls erase first.
func (l *lockedWriter) overlay(draw, erase func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.erase != nil {
		l.erase()
	}
	draw()
	l.erase = erase
}
