package tarski

import (
	"cmp"
	"reflect"
	"sync"

	"github.com/tarski/tarski/internal/classify"
)

// signatureOf reads the tags of a tool's or a workflow's types.
func signatureOf[In, Out any](declared []error) (*classify.Signature, error) {
	in, inErr := classify.OfType(reflect.TypeFor[In]())
	out, outErr := classify.OfType(reflect.TypeFor[Out]())
	s, err := &classify.Signature{In: in, Out: out, Open: classify.IsOpen(reflect.TypeFor[Out]())}, cmp.Or(inErr, outErr)
	for _, d := range declared {
		if t := reflect.TypeOf(d); t != nil { // checkDeclared reports a nil one
			fields, failure := classify.OfType(t)
			s.Errors, err = s.Errors.With(fields), cmp.Or(err, failure)
		}
	}
	return s, err
}

// classOf returns the class of a call with this input, which has been encoded, and an Out.
func classOf[Out any](in any) classify.Class {
	// A bad tag has failed the encoding of the input, or fails that of the output.
	fields, _ := classify.OfValue(in)
	out, _ := classify.OfType(reflect.TypeFor[Out]())
	return max(fields.Class(), out.Class())
}

// checkSecrets fails if v, whose JSON is data, has a bad tag, or a value in a secret field.
func checkSecrets(v any, data []byte) error {
	fields, err := classify.OfValue(v)
	if err != nil {
		return err
	}
	return fields.CheckSecrets(data)
}

// signals has the classified fields of each signal that the program has made. Signals are not
// registered, and one from outside comes with only its name.
var signals signalFields

type signalFields struct {
	mu     sync.RWMutex
	byName map[string]classify.Fields
}

func (s *signalFields) add(name string, t reflect.Type) {
	fields, err := classify.OfType(t)
	if err != nil {
		fields = classify.Whole(classify.Sensitive) // Send reports the tag
	}
	if fields == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName == nil {
		s.byName = map[string]classify.Fields{}
	}
	s.byName[name] = s.byName[name].With(fields)
}

func (s *signalFields) of(name string) classify.Fields {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[name]
}
