// Package diag owns the errors that users read: a stable code, a place, a cause and what to do.
// It imports nothing else of Tarski.
package diag

import (
	"errors"
	"fmt"
	"strings"
)

// Class tells a surface how to report an error: as which HTTP status, or which exit status.
type Class uint8

// The classes. The zero value is bad input, which most errors are.
const (
	Invalid Class = iota
	NotFound
	Conflict
	TooLarge
	Busy
	Unauthorized
	Unavailable
	Failed
	// Refused is a tool's or a workflow's own failure, and Forbidden a lack of authority.
	Refused
	Forbidden
)

// Error is one problem.
type Error struct {
	// Code is stable and documented, such as "rules.relation.unknown".
	Code    string
	Message string
	Class   Class
	Pos     Pos
	// Excerpt is the source line at Pos.
	Excerpt string
	// Hint says what to do about it.
	Hint string
	// Classified is true if Message and Hint may quote a classified value.
	Classified bool

	cause error
}

// New returns an error of class Invalid. The format may wrap a cause with %w.
func New(code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// WithClass sets the class and returns e.
func (e *Error) WithClass(c Class) *Error {
	e.Class = c
	return e
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// At sets the place and returns e.
func (e *Error) At(pos Pos) *Error {
	e.Pos = pos
	return e
}

// Masked returns the error as it is shown to a caller from whom classified values are kept.
func (e *Error) Masked() *Error {
	if !e.Classified {
		return e
	}
	return &Error{Code: e.Code, Class: e.Class, Pos: e.Pos, Message: "[masked]", Hint: "the cause may quote a classified value: --reveal shows it"}
}

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) Error() string {
	var b strings.Builder
	if place := e.Pos.String(); place != "" {
		b.WriteString(place + ": ")
	}
	b.WriteString(e.Code + ": " + e.Message)
	switch {
	case e.Excerpt != "":
		excerpt, caret := frame(e.Excerpt, e.Pos.Col)
		fmt.Fprintf(&b, "\n%5d | %s\n      | %s", e.Pos.Line, excerpt, strings.TrimRight(caret+" "+e.Hint, " "))
	case e.Hint != "":
		b.WriteString("\n  " + e.Hint)
	}
	return b.String()
}

// From returns the first Error in err's chain. Any other error becomes an "internal" one of class Failed.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New("internal", "%w", err).WithClass(Failed)
}

// Code returns the code of err, or "" for nil.
func Code(err error) string {
	if err == nil {
		return ""
	}
	return From(err).Code
}
