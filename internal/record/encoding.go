package record

import (
	"bytes"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// A frame's data is a CBOR sequence with one map for each record. Strings are byte strings,
// because users' text need not be UTF-8.
var (
	encoding = must(cbor.EncOptions{String: cbor.StringToByteString}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed,
		// A field from a later release could change what a record means.
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		MaxArrayElements:  math.MaxInt32,
	}.DecMode())
)

// must is for calls that only a mistake in this package can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(t Terms) []byte { return must(encoding.Marshal(t)) }

// Encode adds r to the data of a frame.
func (r *Record) Encode(data *bytes.Buffer) {
	must(0, encoding.MarshalToBuffer(r, data))
}

// EncodePart encodes something that records hold, such as a request, as they do.
func EncodePart[T any](part *T) []byte { return must(encoding.Marshal(part)) }

// DecodePart is the inverse of EncodePart.
func DecodePart[T any](data []byte, part *T) error { return decoding.Unmarshal(data, part) }

// Bulk is about how many bytes the record holds in the fields that may be large.
func (r *Record) Bulk() int {
	size := len(r.Payload)
	switch {
	case r.Admission != nil && r.Admission.Request != nil:
		size += len(r.Admission.Request.Input)
	case r.Transition != nil:
		size += len(r.Transition.Receipt)
	case r.Run != nil:
		size += len(r.Run.Data)
	}
	return size
}

// Decode yields the records in a frame's data, the first of which has the given head.
func Decode(data []byte, head uint64) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for rest, head := data, head; len(rest) > 0; head++ {
			r := &Record{Head: head}
			var err error
			if rest, err = decoding.UnmarshalFirst(rest, r); err == nil {
				err = r.wellFormed()
			}
			if err != nil {
				yield(nil, diag.New("store.corrupt", "the record at head %d cannot be read: %w", head, err).
					WithClass(diag.Failed).WithHint("if a later release of Tarski wrote it, use that release"))
				return
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

// Check fails if Decode would refuse one of the records. A log that held it could not be read again.
func Check(records []*Record) error {
	for _, r := range records {
		if err := r.wellFormed(); err != nil {
			return diag.New("store.write.malformed", "the record for head %d (%.200s) was not stored: %w", r.Head, r.Kind, err).WithClass(diag.Failed)
		}
	}
	return nil
}

func (a *Admission) fits(rows ...value.Row) bool {
	return !slices.ContainsFunc(rows, func(row value.Row) bool { return len(row) != len(a.Terms.Columns) })
}

func (r *Record) wellFormed() error {
	a, t := r.Admission, r.Transition
	switch {
	case r.Sealed != nil && a == nil && t == nil && r.Run == nil && r.Payload == nil: // the real record is checked when it is opened
	case a != nil && (a.Terms.shared == nil || !a.fits(a.Row) || !a.fits(a.Rivals...)):
		return errors.New("the admission does not fit its terms")
	case a != nil && (t != nil || a.Request == nil && a.Status.State != Failed):
		return errors.New("the admission contradicts itself")
	case a != nil && a.Terms.Asker != Rules && (len(a.Input) != 16 || len(a.Row) == 0 || a.Request == nil):
		return errors.New("the call is incomplete")
	case r.Run != nil && (a != nil || t != nil || !r.Run.wellFormed()):
		return errors.New("the run's record is malformed")
	case (r.Kind == KindActivated || r.Kind == KindWaived) && r.Note == nil:
		return errors.New("it names no program or hold")
	case r.Payload != nil && !gjson.ValidBytes(r.Payload), t != nil && t.Receipt != nil && !gjson.ValidBytes(t.Receipt):
		return errors.New("the payload is not JSON")
	case a != nil && a.Request != nil && a.Request.Input != nil && !gjson.ValidBytes(a.Request.Input):
		return errors.New("the request is not JSON")
	case a != nil && a.Status.State > Failed, t != nil && t.Status.State > Failed:
		return errors.New("unknown effect state")
	}
	return nil
}
