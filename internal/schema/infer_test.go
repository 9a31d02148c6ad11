package schema_test

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"testing/quick"
	"time"

	"github.com/tarski/tarski/internal/schema"
)

type Stamp struct{ Seen int }

type Extra struct{ Seen, More string }

type tree struct {
	Children []tree
	Next     *tree
}

type plain struct {
	*Extra
	Named    Stamp `json:"named"`
	Bytes    []byte
	Digest   [2]byte
	Counts   map[int]*float32
	Quoted   int64  `json:",string"`
	Skipped  string `json:"-"`
	Optional string `json:"optional,omitempty"`
}

type awkward struct {
	Stamp
	Extra
	Tree    tree
	When    time.Time
	Maybe   *time.Time
	Address netip.Addr
	Big     *big.Int
	Raw     json.RawMessage
	Number  json.Number
	Any     any
}

func validate(t *testing.T, document json.RawMessage, encoded []byte) error {
	t.Helper()
	s, err := schema.Compile("s.json", map[string][]byte{"s.json": document})
	if err != nil {
		t.Fatal(err)
	}
	return s.Validate(encoded)
}

func TestEveryEncodingMeetsTheSchemaOfItsType(t *testing.T) {
	meets := func(v any) bool {
		encoded, _ := json.Marshal(v)
		err := validate(t, schema.OfOutput(reflect.TypeOf(v)), encoded)
		if err != nil {
			t.Errorf("%s: %v", encoded, err)
		}
		return err == nil
	}
	for _, v := range []any{plain{}, awkward{}, (*plain)(nil), map[string]int(nil), awkward{
		Tree: tree{Children: []tree{{}}, Next: &tree{}}, Maybe: new(time.Now()), Address: netip.IPv6Loopback(), Big: big.NewInt(1), Raw: []byte("[]"), Any: 1,
	}} {
		meets(v)
	}
	if err := quick.Check(func(p plain) bool { return meets(p) }, &quick.Config{MaxCount: 30}); err != nil {
		t.Error(err)
	}
}

func TestAnInputsSchemaRefusesWhatIsMissingMistypedOrUnknown(t *testing.T) {
	document := schema.OfInput(reflect.TypeFor[struct {
		ID   int64 `json:"id"`
		Note *string
	}]())
	for input, fits := range map[string]bool{`{"id": 1}`: true, `{"id": 1, "Note": ""}`: true, `{}`: false, `{"id": "1"}`: false, `{"id": 1, "x": 1}`: false} {
		if err := validate(t, document, []byte(input)); (err == nil) != fits {
			t.Errorf("%s: %v", input, err)
		}
	}
}
