package command

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/spf13/cobra"
)

// logging is how the diagnostic log is written. The zero value is the default.
type logging struct {
	format string
	level  slog.Level
}

// logs gives a command that executes effects the flags of its log.
func (e *env) logs(cmd *cobra.Command) *cobra.Command {
	format := cmd.Flags().String("log-format", "", "the log's `format`: text or json (default $TARSKI_LOG_FORMAT, or json with --json, or text)")
	level := cmd.Flags().String("log-level", "", "the least `level` to log: debug, info, warn or error (default $TARSKI_LOG_LEVEL, or info)")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e.logging.format = strings.ToLower(cmp.Or(*format, e.Getenv("TARSKI_LOG_FORMAT")))
		if f := e.logging.format; f != "" && f != "text" && f != "json" {
			return usage(cmd, "--log-format and TARSKI_LOG_FORMAT take text or json, not %.40q", f)
		}
		least := strings.ToLower(cmp.Or(*level, e.Getenv("TARSKI_LOG_LEVEL"), "info"))
		if e.logging.level.UnmarshalText([]byte(strings.Replace(least, "warning", "warn", 1))) != nil {
			return usage(cmd, "--log-level and TARSKI_LOG_LEVEL take debug, info, warn or error, not %.40q", least)
		}
		return run(cmd, args)
	}
	return cmd
}

func (e *env) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: e.logging.level}
	switch {
	case e.logging.format == "json" || e.logging.format == "" && e.json:
		return slog.New(slog.NewJSONHandler(e.Stderr, options))
	case isTerminal(e.stderr.w):
		return slog.New(newReadable(e.Stderr, e.logging.level))
	}
	return slog.New(slog.NewTextHandler(e.Stderr, options))
}

// readable writes a record for a person: the time, the level and the message, and the rest beneath.
type readable struct {
	// Handler writes the attributes to pairs.
	slog.Handler
	mu    *sync.Mutex
	pairs *bytes.Buffer
	out   io.Writer
}

func newReadable(out io.Writer, level slog.Level) readable {
	r := readable{mu: new(sync.Mutex), pairs: new(bytes.Buffer), out: out}
	r.Handler = slog.NewTextHandler(r.pairs, &slog.HandlerOptions{Level: level, ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && (a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == slog.MessageKey) {
			return slog.Attr{}
		}
		return a
	}})
	return r
}

func (r readable) Handle(ctx context.Context, record slog.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pairs.Reset()
	if err := r.Handler.Handle(ctx, record); err != nil {
		return err
	}
	label := map[slog.Level]string{slog.LevelWarn: "warning: ", slog.LevelError: "error: "}[record.Level]
	text := fmt.Sprintf("%s %s%s\n", record.Time.Format("15:04:05"), label, printable(record.Message))
	if r.pairs.Len() > len("\n") {
		text += "         " + r.pairs.String()
	}
	_, err := io.WriteString(r.out, text)
	return err
}

func (r readable) WithAttrs(attrs []slog.Attr) slog.Handler {
	r.Handler = r.Handler.WithAttrs(attrs)
	return r
}

func (r readable) WithGroup(name string) slog.Handler {
	r.Handler = r.Handler.WithGroup(name)
	return r
}
