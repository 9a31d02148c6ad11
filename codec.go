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

// decoder keeps numbers exact even where the type says only any.
func decoder(data []byte) *json.Decoder {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d
}

// decode passes over members that T lacks, which an earlier version of T may have had.
func decode[T any](data []byte) (v T, err error) {
	d := decoders.Get().(*reusedDecoder)
	d.source.Reset(data)
	end := d.InputOffset() + int64(len(data))
	if err = d.Decode(&v); err == nil && len(data) <= 64<<10 && d.InputOffset() == end {
		d.source.Reset(nil)
		decoders.Put(d)
	}
	return v, err
}

// reusedDecoder reads one value after another. Making a decoder costs more than a small call does.
type reusedDecoder struct {
	*json.Decoder
	source bytes.Reader
}

var decoders = sync.Pool{New: func() any {
	d := new(reusedDecoder)
	d.Decoder = json.NewDecoder(&d.source)
	d.UseNumber()
	return d
}}

// checkAs returns a check for JSON from outside, where a member that T lacks is a mistake.
func checkAs[T any](code string) func([]byte) error {
	fields, _ := classify.OfType(reflect.TypeFor[T]()) // a bad tag fails its definition
	return func(data []byte) error {
		d := decoder(data)
		d.DisallowUnknownFields()
		if err := d.Decode(new(T)); err != nil {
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
