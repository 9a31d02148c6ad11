package blob

import (
	"context"
	"encoding/base64"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Tool makes the attempts of blob.put and blob.get.
type Tool struct{ Store Store }

// Attempt implements effect.Tool.
func (t Tool) Attempt(ctx context.Context, call effect.Call) effect.Result {
	act := t.get
	if call.Request.Tool == PutName {
		act = t.put
	}
	receipt, err := act(ctx, gjson.ParseBytes(call.Request.Input))
	if err == nil {
		return effect.Result{Outcome: effect.Done, Receipt: append(receipt, '}')}
	}
	problem := diag.From(err)
	result := effect.Result{Outcome: effect.Refused, Code: problem.Code, Detail: problem.Message}
	if problem.Class == diag.Unavailable || ctx.Err() != nil {
		// A put that landed all the same cannot be told from its repeat.
		result.Outcome = effect.NotTaken
	}
	return result
}

func (t Tool) put(ctx context.Context, input gjson.Result) ([]byte, error) {
	content, err := readContent(input)
	if err == nil {
		err = checkSize(int64(len(content)))
	}
	if err != nil {
		return nil, err
	}
	info, err := t.Store.Put(ctx, strings.NewReader(content))
	return info.AppendMember([]byte{'{'}), err
}

func readContent(input gjson.Result) (string, error) {
	switch text, encoded := input.Get("content"), input.Get("content_base64"); {
	case text.Type == gjson.String && !encoded.Exists():
		return value.Unquote(text.Raw), nil
	case encoded.Type == gjson.String && !text.Exists():
		if content, err := base64.StdEncoding.DecodeString(encoded.Str); err == nil {
			return string(content), nil
		}
	}
	return "", diag.New("blob.content.invalid", "the input needs either content, as a string, or content_base64, in base64")
}

func (t Tool) get(ctx context.Context, input gjson.Result) ([]byte, error) {
	ref, err := ParseRef(input.Get("ref").String())
	if err != nil {
		return nil, err
	}
	stored, size, err := t.Store.Open(ctx, ref)
	if err == nil {
		err = checkSize(size)
	}
	if err != nil {
		return nil, err
	}
	var content strings.Builder
	content.Grow(int(size))
	if _, err := io.Copy(&content, stored); err != nil {
		return nil, err
	}
	receipt := Info{Ref: ref, Size: size}.AppendMember([]byte{'{'})
	return appendContent(append(receipt, ','), content.String()), nil
}
