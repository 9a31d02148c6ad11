package blob

import (
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/effect"
)

var (
	contents = effect.Shape{{Name: "content", Type: "string", Optional: true}, {Name: "content_base64", Type: "string", Optional: true}}
	refOnly  = effect.Shape{{Name: "ref", Type: "string"}}
	// Output is what a caller gets of either tool. Only a get has content.
	Output = append(effect.Shape{refOnly[0], {Name: "size", Type: "integer"}}, contents...)
)

// Offers returns both tools.
func Offers(store Store) []effect.Offer {
	queue := effect.DefaultQueue(Queue)
	offer := func(name, description string, mode effect.Mode, in effect.Shape, check func(input gjson.Result) error) effect.Offer {
		pass := effect.Passing(name, effect.Safety{Read: name == GetName, Repeatable: true})
		return effect.Offer{Declaration: effect.Declaration{Mode: mode, Idempotent: true}, Tool: Tool{store}, Callable: effect.Callable{
			Name: name, BuiltIn: true, Description: description, InputSchema: in.Schema(), OutputSchema: Output.Schema(),
			Retry: effect.DefaultRetry(), Queue: &queue, Output: output,
			Freeze: func(call effect.Input) (effect.Request, error) {
				if _, err := in.Members(call.JSON); err != nil {
					return effect.Request{}, err
				}
				if err := check(gjson.ParseBytes(call.JSON)); err != nil {
					return effect.Request{}, err
				}
				return pass(call)
			},
		}}
	}
	return []effect.Offer{
		offer(PutName, "Store content, and give its ref.", effect.Journaled, contents, func(input gjson.Result) error {
			_, err := readContent(input)
			return err
		}),
		offer(GetName, "Read the content that a ref names.", effect.Undeclared, refOnly, func(input gjson.Result) error {
			_, err := ParseRef(input.Get("ref").Str)
			return err
		}),
	}
}

// output takes an operator's result, if the receipt has one.
func output(receipt []byte) ([]byte, error) {
	if !gjson.GetBytes(receipt, "blob").Exists() {
		return effect.OutputMember(receipt)
	}
	return []byte(gjson.GetBytes(receipt, "{blob.ref,blob.size,content,content_base64}").Raw), nil
}
