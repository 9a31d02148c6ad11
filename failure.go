package tarski

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

var (
	// ErrCancelled is matched by the failure of a step, a wait or a run that was cancelled.
	ErrCancelled = errors.New(lineage.CodeCancelled)
	// ErrTimeout is returned by a wait for a signal that did not come in time.
	ErrTimeout = errors.New("timeout")
)

// CodedError is a typed failure with fields, which are recorded as JSON. Its code names the type
// in the log, so it is the same for every value. A sentinel needs none: its text is its code.
type CodedError interface {
	error
	ErrorCode() string
}

// Failure is a call, step or run that failed. It is rebuilt from the record, so it is the same
// the first time and on replay. [errors.Is] and [errors.As] find the declared error in it.
type Failure struct {
	// Code is that of the declared error, or one of the runtime's, such as "retry.exhausted".
	Code    string
	Message string

	recorded *effect.Failure
	declared error
}

func (f *Failure) Error() string {
	if f.declared != nil {
		return f.Message
	}
	return f.recorded.Error()
}

// Unwrap returns the declared error, if it is one, and the record.
func (f *Failure) Unwrap() []error {
	if f.declared == nil {
		return []error{f.recorded}
	}
	return []error{f.declared, f.recorded}
}

// Is matches a sentinel by its code, so one is found even where nothing declares it any more.
func (f *Failure) Is(target error) bool {
	_, coded := target.(CodedError)
	return !coded && target.Error() == f.Code
}

// PendingError says that a call or step has neither failed nor succeeded, and needs an operator.
// Once they have acted, the same call or run gives the result.
type PendingError struct {
	// Effect is its id, and Attempt that of its last attempt, which tarski reconcile takes.
	Effect, Attempt string
	// State is "reconcile_required", "blocked", or "queued" if it is held. Code says why.
	State, Code string

	stuck *node.Stuck
}

func (e *PendingError) Error() string { return e.stuck.Error() }
func (e *PendingError) Unwrap() error { return e.stuck }

// builtIn are the errors that every tool and workflow declares.
var builtIn = []error{ErrCancelled, ErrTimeout}

func codeOf(declared error) string {
	if coded, ok := declared.(CodedError); ok { //nolint:errorlint // the declared value itself, not a chain
		return coded.ErrorCode()
	}
	return declared.Error()
}

// checkDeclared fails unless each error can be told from the others, and be rebuilt.
func checkDeclared(name string, declared []error) error {
	codes := map[string]bool{"": true}
	for _, err := range declared {
		t := reflect.TypeOf(err)
		if t == nil || t.Kind() == reflect.Pointer && reflect.ValueOf(err).IsNil() || codes[codeOf(err)] {
			return diag.New("tool.invalid", "each error that %q declares must be non-nil, with a code of its own", name)
		}
		codes[codeOf(err)] = true
		if fields, _ := json.Marshal(err); !t.Implements(reflect.TypeFor[CodedError]()) && fields != nil && fields[0] == '{' && len(fields) > 2 {
			return diag.New("tool.invalid", "%q declares a %T, which has fields, so it needs the method ErrorCode() string", name, err)
		}
	}
	return nil
}

// asDeclared returns the record of err if it is one of the declared errors, else nil.
func asDeclared(source string, declared []error, err error) *effect.Failure {
	for _, d := range declared {
		failure := &effect.Failure{Code: codeOf(d), Message: err.Error(), Source: source}
		if _, coded := d.(CodedError); !coded { //nolint:errorlint // as in codeOf
			if errors.Is(err, d) {
				return failure
			}
			continue
		}
		found := reflect.New(reflect.TypeOf(d))
		if errors.As(err, found.Interface()) && codeOf(found.Elem().Interface().(error)) == failure.Code {
			if found.Elem().Comparable() && found.Elem().Equal(reflect.ValueOf(d)) {
				return failure // it is the declared value itself
			}
			failure.Data, _ = json.Marshal(found.Interface()) // without its fields, it replays as the declared value
			if checkSecrets(d, failure.Data) != nil {
				failure.Data, failure.Message = nil, failure.Code
			}
			return failure
		}
	}
	return nil
}

// publish turns an error from the runtime into this package's.
func publish(err error, declared func(source string) []error) error {
	if stuck, ok := errors.AsType[*node.Stuck](err); ok {
		e := stuck.Effect
		return &PendingError{Effect: e.ID, Attempt: e.AttemptID, State: e.State, Code: e.Code, stuck: stuck}
	}
	recorded, ok := errors.AsType[*effect.Failure](err)
	if !ok {
		return err
	}
	f := &Failure{Code: recorded.Code, Message: recorded.Message, recorded: recorded}
	for _, list := range [][]error{builtIn, declared(recorded.Source)} {
		for _, d := range list {
			if codeOf(d) == f.Code {
				f.declared = rebuild(d, recorded.Data)
			}
		}
	}
	if f.Message == "" {
		f.Message = f.Code
	}
	return f
}

func rebuild(declared error, fields json.RawMessage) error {
	rebuilt := reflect.New(reflect.TypeOf(declared))
	if fields == nil || lenient.decode(fields, rebuilt.Interface()) != nil {
		return declared
	}
	return rebuilt.Elem().Interface().(error)
}
