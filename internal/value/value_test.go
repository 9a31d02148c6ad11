package value_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

var (
	awkward = []string{"a", `"`, `\`, "/", "\n", "\x00", "é", "😀", `\u`, "\xff", "\xed", "\xa0", "\x80", "\xed\xa0\x80", "\xed\xb0\x80"}
	texts   = rapid.Map(rapid.SliceOf(rapid.SampledFrom(awkward)), func(parts []string) string { return strings.Join(parts, "") })
	floats  = rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64)
	rows    = rapid.SliceOfN(rapid.OneOf(
		rapid.Map(texts, value.Text), rapid.Map(rapid.Int64(), value.Int), rapid.Map(floats, value.Float), rapid.Map(rapid.Bool(), value.Bool),
	), 0, 4)
)

func TestAnyBytesSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := texts.Draw(t, "text")
		quoted := value.AppendQuoted(nil, s)
		if back := value.Unquote(string(quoted)); back != s {
			t.Fatalf("%q became %s, then %q", s, quoted, back)
		}
		var read string
		portable := value.Portable(quoted)
		if err := json.Unmarshal(portable, &read); err != nil || !utf8.Valid(portable) || utf8.ValidString(s) && read != s {
			t.Fatalf("%q is shown as %s, which reads as %q: %v", s, portable, read, err)
		}
	})
}

func TestEscapesAreRead(t *testing.T) {
	for quoted, want := range map[string]string{
		`"\ud83d\uDE00"`: "😀", `"\ud800\u0041"`: "\xed\xa0\x80A", `"\udc00\ud800"`: "\xed\xb0\x80\xed\xa0\x80", `"\/\b\ufffd"`: "/\b\ufffd",
	} {
		if got := value.Unquote(quoted); got != want {
			t.Errorf("%s reads as %q, want %q", quoted, got, want)
		}
	}
}

func TestFloatsSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := value.Float(floats.Draw(t, "float"))
		if back, _ := strconv.ParseFloat(v.String(), 64); value.Float(back) != v || !json.Valid(v.AppendJSON(nil)) {
			t.Fatalf("%v became %s", v.Float(), v)
		}
	})
}

func TestKeysAndOrderTellRowsApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := value.Row(rows.Draw(t, "a")), value.Row(rows.Draw(t, "b"))
		var back value.Row
		if err := back.UnmarshalBinary(a.AppendKey(nil)); err != nil || !slices.Equal(back, a) {
			t.Fatalf("%v came back as %v: %v", a, back, err)
		}
		equal, order := slices.Equal(a, b), value.CompareRows(a, b)
		if bytes.Equal(a.AppendKey(nil), b.AppendKey(nil)) != equal || (order == 0) != equal || order != -value.CompareRows(b, a) {
			t.Fatalf("%v and %v are confused", a, b)
		}
	})
}

func TestTheKeyFormNeverChanges(t *testing.T) {
	row := value.Row{value.Text("é"), value.Int(-1), value.Float(math.Copysign(0, -1)), value.Bool(true)}
	if got := hex.EncodeToString(row.AppendKey(nil)); got != "0002c3a9"+"01ffffffffffffffffff01"+"0200"+"0301" {
		t.Error(got)
	}
	if got := row.Fact("p"); got != `p("é", -1, 0.0, true)` {
		t.Error(got)
	}
}

func TestMalformedKeysAreRefused(t *testing.T) {
	nan := value.Row{value.FromBits(value.TypeFloat, math.Float64bits(math.NaN()))}.AppendKey(nil)
	for _, key := range []string{"\x00", "\x00\x05ab", "\x04\x00", "\x01\xff", "\x03\x02", string(nan)} {
		if new(value.Row).UnmarshalBinary([]byte(key)) == nil {
			t.Errorf("%q was read", key)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"250ms": 250 * time.Millisecond, "7D": 168 * time.Hour, "1d 12h": 36 * time.Hour, "0.5d": 12 * time.Hour, "0": 0} {
		if got, err := value.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q is %v: %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5", "-1s", "-1d", "d", "nand", "infd", "1d-1h", "999999d", "106751d2562047h"} {
		if got, err := value.ParseDuration(text); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}
