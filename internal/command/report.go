package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
)

// exitStatus is the error of a command that has already said what is the matter.
type exitStatus int

const (
	exitFailed    exitStatus = 1
	exitBadInput  exitStatus = 2
	exitAttention exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// report prints every problem in err, and returns the exit status of the first.
func (e *env) report(err error) int {
	if err == nil {
		return 0
	}
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		status := 0
		for _, one := range several.Unwrap() {
			if s := e.report(one); status == 0 {
				status = s
			}
		}
		return status
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	problem := diag.From(err)
	e.tell("error", problem)
	return int(statusOf(problem))
}

func statusOf(problem *diag.Error) exitStatus {
	switch problem.Class {
	case diag.Invalid, diag.NotFound, diag.TooLarge:
		return exitBadInput
	case diag.Conflict:
		if !strings.HasPrefix(problem.Code, "store.") && !strings.HasPrefix(problem.Code, "runtime.") {
			return exitBadInput
		}
	}
	return exitFailed
}

// warn tells of something that does not stop the command.
func (e *env) warn(problem *diag.Error) { e.tell("warning", problem) }

func (e *env) tell(level string, problem *diag.Error) {
	e.out.Flush()
	if e.json || e.logging.format == "json" {
		line, _ := api.Marshal(struct { // it has only strings and numbers
			Level string `json:"level"`
			api.Notice
		}{level, api.NoticeOf(problem)})
		_, _ = e.Stderr.Write(line)
		return
	}
	text := printableLines(problem.Error())
	if level != "error" {
		text = level + ": " + text
	}
	fmt.Fprintln(e.Stderr, text)
}

// remark says something to a person, apart from the output. Programs are not told.
func (e *env) remark(format string, args ...any) {
	if e.json {
		return
	}
	if e.out.Flush(); e.logging.format == "json" {
		e.logger().Info(fmt.Sprintf(format, args...))
	} else {
		fmt.Fprintln(e.Stderr, printableLines(fmt.Sprintf(format, args...)))
	}
}

// unreadable returns an error for each lineage that an answer had to leave out.
func unreadable(lineages []node.Unreadable) error {
	var problems []error
	for _, u := range lineages {
		problems = append(problems, diag.New(u.Code, "lineage %s cannot be read, and is left out: %s", u.Lineage, u.Detail).WithClass(diag.Failed))
	}
	return errors.Join(problems...)
}
