package tarski

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
)

const maxOutput = 256 << 20

func encodeInput(in any) ([]byte, error) {
	input, err := json.Marshal(in)
	if err != nil {
		return nil, diag.New("tool.input.invalid", "the input cannot be encoded as JSON: %w", err)
	}
	return input, checkSecrets(in, input)
}

func encodeOutput(out any) ([]byte, error) {
	output, err := json.Marshal(out)
	if len(output) > maxOutput {
		return nil, fmt.Errorf("the output has %d MiB, and the limit is %d", len(output)>>20, maxOutput>>20)
	}
	if err != nil {
		return nil, err
	}
	return output, checkSecrets(out, output)
}

// decode passes over members that T lacks, which an earlier version of T may have had.
func decode[T any](data []byte) (v T, err error) {
	err = lenient.decode(data, &v)
	return v, err
}

// decoders keeps decoders between values. Making one costs more than a small call does.
type decoders struct {
	pool         sync.Pool
	knownMembers bool
}

var lenient, strict = &decoders{}, &decoders{knownMembers: true}

type reusedDecoder struct {
	*json.Decoder
	source bytes.Reader
}

// decode keeps numbers exact even where the type says only any.
func (ds *decoders) decode(data []byte, into any) error {
	d, kept := ds.pool.Get().(*reusedDecoder)
	if !kept {
		d = new(reusedDecoder)
		d.Decoder = json.NewDecoder(&d.source)
		if d.UseNumber(); ds.knownMembers {
			d.DisallowUnknownFields()
		}
	}
	d.source.Reset(data)
	end := d.InputOffset() + int64(len(data))
	err := d.Decode(into)
	if err == nil && len(data) <= 64<<10 && d.InputOffset() == end {
		d.source.Reset(nil)
		ds.pool.Put(d)
	}
	return err
}

// checkAs returns a check for JSON from outside, where a member that T lacks is a mistake.
func checkAs[T any](code string) func([]byte) error {
	fields, _ := classify.OfType(reflect.TypeFor[T]()) // a bad tag fails its definition
	return func(data []byte) error {
		if err := strict.decode(data, new(T)); err != nil {
			return misfit(code, fields, err)
		}
		return fields.CheckSecrets(data)
	}
}

func misfit(code string, fields classify.Fields, err error) error {
	if diag.Code(err) == classify.CodeLiteral {
		return diag.From(err)
	}
	e := diag.New(code, "%w", err)
	e.Classified = fields != nil
	return e
}

// through makes a typed call of one that takes and gives JSON.
func through[Out any](rt *Runtime, in any, call func(input []byte) ([]byte, error)) (out Out, err error) {
	data, err := encodeInput(in)
	if err == nil {
		data, err = call(data)
	}
	if err != nil {
		return out, publish(err, rt.node.Declared)
	}
	if out, err = decode[Out](data); err != nil {
		return out, diag.New("tool.output.invalid", "the output does not fit %T: %w", out, err)
	}
	return out, nil
}
