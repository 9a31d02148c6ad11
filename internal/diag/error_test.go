package diag_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
)

func TestErrorsSayWhatWhereAndWhatToDo(t *testing.T) {
	source := diag.Source{Name: "a.dh", Text: "first\r\n\té ordr\x1b\r\n"}
	for want, err := range map[string]*diag.Error{
		"c: m":               diag.New("c", "m").Suggest("zebra", []string{"order"}),
		"line 3: c: m\n  do": diag.New("c", "m").At(diag.Pos{Line: 3}).WithHint("do"),
		"a.dh:9: c: m":       source.Errorf(9, 0, "c", "m"),
		"a.dh:2:4: c: m\n    2 | \té ordr\ufffd\n      | \t  ^ did you mean \"order\"?": source.Errorf(2, 4, "c", "m").Suggest("ORDR", []string{"other", "order"}),
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestALongLineIsCutAroundTheCaret(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	lines := strings.Split(diag.Source{Text: long + "!" + long}.Errorf(1, len(long)+1, "c", "m").Error(), "\n")
	if len(lines[1]) > 250 || strings.Index(lines[1], "!") != strings.Index(lines[2], "^") {
		t.Error(lines)
	}
}

func TestCodesAndCausesSurviveWrapping(t *testing.T) {
	err := fmt.Errorf("outer: %w", diag.New("c", "reading: %w", io.EOF))
	if diag.Code(err) != "c" || !errors.Is(err, io.EOF) || diag.Code(nil) != "" {
		t.Error(err)
	}
	if plain := diag.From(io.EOF); plain.Code != "internal" || plain.Class != diag.Failed {
		t.Error(plain)
	}
}

func TestAListIsInSourceOrder(t *testing.T) {
	at := func(code, file string, line int) *diag.Error {
		return diag.New(code, "m").At(diag.Pos{File: file, Line: line})
	}
	err := diag.List{at("z", "b", 1), at("y", "a", 10), at("x", "a", 2)}.Err()
	if err.Error() != "a:2: x: m\na:10: y: m\nb:1: z: m" || diag.Code(err) != "x" || diag.List(nil).Err() != nil {
		t.Error(err)
	}
}

func TestTextHonoursAByteOrderMarkAndNothingElse(t *testing.T) {
	for saved, want := range map[string]string{"\ufeffa\xff": "a\xff", "\xff\xfea\x00": "a", "\xfe\xff\x00a": "a", "caf\xe9": "caf\xe9", "": ""} {
		if got, err := io.ReadAll(diag.Text(strings.NewReader(saved))); string(got) != want || err != nil {
			t.Errorf("%q reads as %q: %v", saved, got, err)
		}
	}
}
