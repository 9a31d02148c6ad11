package effect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// Returned is the result of a tool that gave this JSON.
func Returned(output []byte) Result {
	return Result{Outcome: Done, Receipt: enclose(outputStart, output)}
}

// OutputMember is the Output of a tool whose results come from Returned. It shares the receipt's bytes.
func OutputMember(receipt []byte) ([]byte, error) {
	output := gjson.Get(string(receipt), "output")
	if !output.Exists() {
		return nil, diag.New("tool.output.invalid", "the receipt has no output").WithClass(diag.Failed)
	}
	return slices.Clip(receipt[output.Index:][:len(output.Raw)]), nil
}

// Failure is why a call or a workflow failed for good. It is stored, so its field numbers never change.
type Failure struct {
	Code    string `cbor:"1,keyasint,omitempty" json:"code"`
	Message string `cbor:"2,keyasint,omitempty" json:"message"`
	// Source is the tool or workflow that declares the error, and Data its fields, if it is a typed failure.
	Source string          `cbor:"3,keyasint,omitempty" json:"source,omitempty"`
	Data   json.RawMessage `cbor:"4,keyasint,omitempty" json:"data,omitempty"`
}

func (f *Failure) Error() string { return f.Code + ": " + f.Message }

// Unwrap returns the failure as surfaces report it.
func (f *Failure) Unwrap() error {
	return &diag.Error{Code: f.Code, Message: f.Message, Class: diag.Refused}
}

// Masked returns the failure without its message, and with these fields of its data masked. f may be nil.
func (f *Failure) Masked(data classify.Fields) *Failure {
	if f == nil {
		return nil
	}
	return &Failure{Code: f.Code, Message: classify.Masked, Source: f.Source, Data: data.Mask(f.Data)}
}

// Result is the result of a tool that failed in this way.
func (f *Failure) Result() Result {
	fields := value.AppendObject(nil, []string{"code", "message", "source"}, value.Row{value.Text(f.Code), value.Text(f.Message), value.Text(f.Source)})
	if f.Data != nil {
		fields = append(append(append(fields[:len(fields)-1], `,"data":`...), f.Data...), '}')
	}
	return Result{Outcome: Refused, Code: f.Code, Detail: f.Message, Receipt: enclose(`{"error":`, fields)}
}

// FailureOf is the inverse of Failure.Result. The receipt may be nil, or tell of something else.
func FailureOf(code, detail string, receipt []byte) *Failure {
	f := &Failure{Code: code, Message: detail}
	if typed := gjson.GetBytes(receipt, "error"); typed.Get("code").Str == code {
		if f.Source = typed.Get("source").Str; typed.Get("data").Exists() {
			f.Data = json.RawMessage(typed.Get("data").Raw)
		}
	}
	return f
}

// outputStart is how the receipt of Returned begins.
const outputStart = `{"output":`

// enclose returns an object of one member.
func enclose(start string, json []byte) []byte {
	return append(append(append(make([]byte, 0, len(start)+len(json)+1), start...), json...), '}')
}

// ReturnedOutput is the inverse of Returned, and gives nil for a result that did not come from it.
func ReturnedOutput(r Result) []byte {
	output, ok := bytes.CutPrefix(r.Receipt, []byte(outputStart))
	if !ok || len(gjson.ParseBytes(r.Receipt).Get("output").Raw) != len(output)-1 {
		return nil
	}
	return output[:len(output)-1]
}

// Coded is a typed failure with fields, which are recorded as JSON.
type Coded interface {
	error
	ErrorCode() string
}

// Declined is the result of a built-in tool that failed with one of its declared errors.
func Declined(source string, declared Coded) Result {
	fields, _ := json.Marshal(declared) // without its fields, it replays as the declared value
	return (&Failure{Code: declared.ErrorCode(), Message: fmt.Sprintf("%.2000s", declared.Error()), Source: source, Data: fields}).Result()
}
