package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/diag"
)

// terminal runs real commands in the app's folder and shows them. After the first failure it
// does nothing more, so that the script reads straight through.
type terminal struct {
	ctx        context.Context
	out        io.Writer
	executable string
	dir        string
	err        error
}

func (t *terminal) printf(format string, args ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, format, args...)
	}
}

// say narrates.
func (t *terminal) say(format string, args ...any) { t.printf("\n"+format+"\n", args...) }

// require fails the demo unless what it is about to claim is true.
func (t *terminal) require(holds bool, format string, args ...any) {
	if t.err == nil && !holds {
		t.err = diag.New("demo.failed", format, args...).WithClass(diag.Failed)
	}
}

// command is tarski in a process of its own, which is killed when ctx ends.
func (t *terminal) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.executable, args...)
	cmd.Dir = t.dir
	// The user's settings could name a real store or server, and their token a real account.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(strings.ToUpper(setting), "TARSKI_")
	})
	for _, name := range []string{examples.Credential, "ANTHROPIC_API_KEY", "STRIPE_SECRET_KEY"} {
		cmd.Env = append(cmd.Env, name+"=stand-in-token")
	}
	return cmd
}

// show runs a command that must exit with the given status, prints it with its output, and returns that.
func (t *terminal) show(status int, args ...string) string {
	output, ended := t.showUntil(t.ctx, args...)
	t.require(ended.ExitCode() == status, "`tarski %s` ended with %v, not with exit status %d", args[0], ended, status)
	return output
}

// logLine is a line of the diagnostic log, which repeats for machines what a command tells people.
var logLine = regexp.MustCompile(`(?m)^time=\S+ level=.*\n`)

// showUntil is show for a command that is killed when ctx ends.
func (t *terminal) showUntil(ctx context.Context, args ...string) (string, *os.ProcessState) {
	if t.printf("\n    $ tarski %s\n", quote(args)); t.err != nil {
		return "", nil
	}
	cmd := t.command(ctx, args)
	written, err := cmd.CombinedOutput()
	t.require(cmd.ProcessState != nil, "tarski could not be started: %v", err)
	output := logLine.ReplaceAllString(string(written), "")
	for line := range strings.Lines(output) {
		t.printf("%s\n", strings.TrimRight("    "+line, " \n"))
	}
	return output, cmd.ProcessState
}

// read runs a command unseen and decodes its JSON lines.
func read[T any](t *terminal, args ...string) (rows []T) {
	if t.err != nil {
		return nil
	}
	output, err := t.command(t.ctx, append(args, "--json")).Output()
	for lines := json.NewDecoder(bytes.NewReader(output)); err == nil && lines.More(); {
		var row T
		err = lines.Decode(&row)
		rows = append(rows, row)
	}
	t.require(err == nil, "`tarski %s --json`: %v", quote(args), err)
	return rows
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// quote spells the script's own arguments, none of which has an apostrophe, as a shell takes them.
func quote(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}
