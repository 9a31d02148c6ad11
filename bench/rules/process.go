package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
)

// childVariable makes this program act as one engine on one workload: "tarski closure".
const childVariable = "BENCH_RULES_CHILD"

// runChild reads facts from standard input, and prints the result.
func runChild(task string) error {
	contender, name, _ := strings.Cut(task, " ")
	run := runTarski
	if contender == mangle {
		run = runMangle
	}
	for _, w := range workloads {
		if w.name == name {
			out := bufio.NewWriterSize(os.Stdout, 64<<10)
			return errors.Join(run(w, os.Stdin, out), out.Flush())
		}
	}
	return fmt.Errorf("no workload %q", name)
}

// usage is the cost of one process.
type usage struct {
	wall, cpu time.Duration
	peakMiB   float64
}

// answer stands for a set of rows, in any order.
type answer struct {
	rows int
	sum  uint64
}

var answerSeed = maphash.MakeSeed()

// runProcess times an engine from its start to its exit, with facts from one file and output to another.
func runProcess(ctx context.Context, contender string, w workload, folder string) (usage, answer, error) {
	self, err := os.Executable()
	if err != nil {
		return usage{}, answer{}, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), childVariable+"="+contender+" "+w.name)
	switch contender {
	case stored:
		cmd = command.In(ctx, folder, "facts", w.result)
	case gringo:
		cmd = exec.CommandContext(ctx, gringo, "--text", "-", filepath.Join(folder, rulesFile))
	}
	in, err := os.Open(filepath.Join(folder, factsFile))
	if err != nil {
		return usage{}, answer{}, err
	}
	defer in.Close()
	out, err := os.Create(filepath.Join(folder, "output"))
	if err != nil {
		return usage{}, answer{}, err
	}
	defer out.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return usage{}, answer{}, fmt.Errorf("%s on %s: %w", contender, w.name, err)
	}
	used := usage{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	used.peakMiB = measure.Peak(cmd.ProcessState)
	got, err := readAnswer(out, w.result, contender == stored)
	return used, got, err
}

func readAnswer(output *os.File, relation string, table bool) (answer, error) {
	if _, err := output.Seek(0, 0); err != nil {
		return answer{}, err
	}
	var a answer
	prefix, lines := []byte(relation+"("), bufio.NewScanner(output)
	for lines.Scan() {
		line := lines.Bytes()
		if table {
			line = respell(line, relation)
		}
		if bytes.HasPrefix(line, prefix) {
			a.rows, a.sum = a.rows+1, a.sum+maphash.Bytes(answerSeed, line)
		}
	}
	return a, lines.Err()
}
