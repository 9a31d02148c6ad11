package tarski

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type flatOrder struct {
	Name  string `json:"name"`
	Small int8   `json:"small,omitempty"`
	Large int64
	Count uint16 `json:"count,omitzero"`
	Paid  bool   `json:"paid"`
}

type shouted string

func (s *shouted) UnmarshalText(text []byte) error {
	*s = shouted(strings.ToUpper(string(text)))
	return nil
}

func readsAsEncodingJSON[T any](t rapid.TB, data string) {
	var want T
	wantErr := json.NewDecoder(strings.NewReader(data)).Decode(&want)
	if got, err := decode[T]([]byte(data)); !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
		t.Errorf("%q gives %+v and %v, want %+v and %v", data, got, err, want, wantErr)
	}
}

func TestAFlatStructReadsAsEncodingJSONReadsIt(t *testing.T) {
	if _, ok := readFlat[flatOrder]([]byte(`{"name":"é","Large":-9223372036854775808,"paid":true}`)); !ok {
		t.Error("a flat struct went to encoding/json")
	}
	for _, key := range []string{"name", "NAME", "small", "Large", "count", "paid", "other"} {
		for _, word := range []string{
			"", "0", "-0", "01", "+1", "-1", "1.0", "1e2", "128", "65536", "9223372036854775808", " 1", "true", "false", "True", "null",
			`""`, `"a,}"`, `"a\n"`, `"a\""`, "\"\n\"", "\"\xff\"", `"a`, `1,"small":2`, `1,`,
		} {
			readsAsEncodingJSON[flatOrder](t, `{"`+key+`":`+word+`}`)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		data, _ := json.Marshal(rapid.Make[flatOrder]().Draw(t, "order")) // its fields always encode
		readsAsEncodingJSON[flatOrder](t, string(data))
		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		readsAsEncodingJSON[flatOrder](t, string(data[:at]))
		readsAsEncodingJSON[flatOrder](t, string(data[:at])+rapid.StringMatching(`[ ",:{}\\0-]?`).Draw(t, "edit")+string(data[at+1:]))
	})
}

func TestTagsAndMethodsKeepTheirMeaning(t *testing.T) {
	readsAsEncodingJSON[struct{ A shouted }](t, `{"A":"a"}`)
	readsAsEncodingJSON[struct{ shouted }](t, `{"shouted":"a"}`)
	readsAsEncodingJSON[struct{ A json.Number }](t, `{"A":"a"}`)
	readsAsEncodingJSON[struct{ a int }](t, `{"a":1}`)
	readsAsEncodingJSON[struct {
		A int `json:",string"`
	}](t, `{"A":1}`)
	readsAsEncodingJSON[struct {
		A int `json:"-"`
	}](t, `{"-":1}`)
	readsAsEncodingJSON[struct {
		A int
		B int `json:"A"`
	}](t, `{"A":1}`)
}

func FuzzFlatStruct(f *testing.F) {
	f.Add(`{"name":"é","small":-8,"Large":9223372036854775807,"count":1,"paid":false}`)
	f.Fuzz(func(t *testing.T, data string) { readsAsEncodingJSON[flatOrder](t, data) })
}
