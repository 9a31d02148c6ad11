package state

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// The names of the tools.
const (
	LoadName  = "state.load"
	SaveName  = "state.save"
	ClearName = "state.clear"
)

const (
	maxKey   = 512
	maxValue = 1 << 20
)

var (
	keyField       = effect.Field{Name: "key", Type: "string"}
	ifVersionField = effect.Field{Name: "if_version", Type: "integer", Optional: true}
	versionField   = effect.Field{Name: "version", Type: "integer"}

	inputs = map[string]effect.Shape{
		LoadName:  {keyField},
		ClearName: {keyField, ifVersionField},
		SaveName:  {keyField, ifVersionField, {Name: "value", Nullable: true}},
	}
)

// Offers returns the three tools. A write off the record would move the store while the log
// learned nothing, so both are pinned. A load is as legitimate outside a run as in one.
func Offers(store Store, sealer Sealer) []effect.Offer {
	k, queue := &keeper{store: store, sealer: sealer, seed: maphash.MakeSeed()}, effect.DefaultQueue("state")
	offer := func(name, description string, d effect.Declaration, out effect.Shape, attempt effect.Handler) effect.Offer {
		return effect.Offer{Declaration: d, Tool: attempt, Callable: effect.Callable{
			Name: name, BuiltIn: true, Description: description, InputSchema: inputs[name].Schema(), OutputSchema: out.Schema(),
			Retry: effect.DefaultRetry(), Queue: &queue, Output: effect.OutputMember,
			Freeze: func(in effect.Input) (effect.Request, error) {
				request := effect.Request{Tool: name, Input: in.JSON, Safety: effect.Safety{Read: name == LoadName, Repeatable: true}, Local: true}
				_, err := readInput(request)
				return request, err
			},
		}}
	}
	pinned := effect.Declaration{Mode: effect.Journaled, Idempotent: true, Errors: []error{&Conflict{}}}
	loaded := effect.Shape{{Name: "found", Type: "boolean"}, versionField, {Name: "value", Optional: true}}
	return []effect.Offer{
		offer(LoadName, "Read a value of the tenant's, with its version.", effect.Declaration{Idempotent: true}, loaded, k.load),
		offer(SaveName, "Set a value of the tenant's; with if_version, only at that version.", pinned, effect.Shape{versionField}, k.change),
		offer(ClearName, "Remove a value of the tenant's; with if_version, only at that version.", pinned, effect.Shape{versionField}, k.change),
	}
}

type input struct {
	key       string
	ifVersion *uint64
	// value is nil except in a save.
	value []byte
	class classify.Class
}

func readInput(request effect.Request) (in input, err error) {
	members, err := inputs[request.Tool].Members(request.Input)
	if err != nil {
		return in, err
	}
	in.key = value.Unquote(members[0].Raw)
	if in.key == "" || len(in.key) > maxKey || !utf8.ValidString(in.key) || strings.ContainsRune(in.key, 0) {
		return in, diag.New("state.key.invalid", "a key is 1 to %d bytes of UTF-8 without NUL", maxKey)
	}
	if len(members) > 1 && members[1].Type != gjson.Null {
		version, err := strconv.ParseUint(members[1].Raw, 10, 64)
		if in.ifVersion = &version; err != nil {
			return in, diag.New(effect.CodeInput, "if_version is %.40s, which is not a version", members[1].Raw)
		}
	}
	if len(members) > 2 {
		if in.value = []byte(members[2].Raw); len(in.value) > maxValue {
			return in, diag.New("state.value.too_large", "the value has %d bytes, and the limit is 1 MiB", len(in.value)).
				WithClass(diag.TooLarge).WithHint("put large content in a blob, and save its ref")
		}
	}
	return in, nil
}

func (k *keeper) load(ctx context.Context, call effect.Call) effect.Result {
	in, err := readInput(call.Request)
	if err != nil {
		return effect.Unanswered(err)
	}
	e, err := k.get(ctx, entryKey(call.Tenant, in.key))
	switch {
	case err != nil:
		return effect.Unanswered(err)
	case e.Value == nil:
		return effect.Returned(fmt.Appendf(nil, `{"found":false,"version":%d}`, e.Version))
	}
	result := effect.Returned(fmt.Appendf(nil, `{"found":true,"version":%d,"value":%s}`, e.Version, e.Value))
	result.Class = e.Class
	return result
}

func (k *keeper) change(ctx context.Context, call effect.Call) effect.Result {
	in, err := readInput(call.Request)
	if err != nil {
		return effect.Unanswered(err)
	}
	in.class = call.Class
	version, err := k.write(ctx, call.Tenant, call.Effect, in)
	if conflict, ok := errors.AsType[*Conflict](err); ok {
		return effect.Declined(call.Request.Tool, conflict)
	}
	if err != nil {
		return effect.Unanswered(err)
	}
	return effect.Returned(fmt.Appendf(nil, `{"version":%d}`, version))
}
