package template_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/capability/template"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

var (
	columns = []value.Column{{Name: "order"}, {Name: "cents", Type: value.TypeInt}, {Name: "tenant"}}
	args    = effect.Args{Effect: "e1", Tenant: "acme", Row: value.Row{value.Text("$cents"), value.Int(0), value.Text("other")}}
)

func TestPlaceholdersAreFilledOnce(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "",
		"$order.json":          "$cents.json",
		"${cents}0 $$$cents$$": "00 $0$",
		"$$order":              "$order",
		"${effect.id}":         "e1",
		"${tenant} $tenant":    "acme other",
		"${cents?}":            "0",
	} {
		parsed, err := template.Parse(text, columns)
		if err != nil || parsed.Text(args) != want || parsed.Omitted(args) {
			t.Errorf("%q: got %q, %v; want %q", text, parsed.Text(args), err, want)
		}
	}
}

func TestABadPlaceholderSaysWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"a$":         "template.syntax",
		"$5":         "write $$",
		"${order":    "no closing",
		"${}":        "template.syntax",
		"$ordr":      `did you mean "order"`,
		"$effect.id": "${effect.id}",
		"$customer":  "order, cents",
	} {
		if _, err := template.Parse(text, columns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"/a/$order/${cents?}//$$", "${", "$order$order/", "${effect.id}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		literal, err := template.Parse(strings.ReplaceAll(text, "$", "$$"), columns)
		if got, constant := literal.Constant(); err != nil || !constant || got != text {
			t.Fatalf("with its dollars doubled, %q gave %q, %v", text, got, err)
		}
		parsed, err := template.Parse(text, columns)
		if err != nil {
			return
		}
		var pieces []string
		for _, piece := range parsed.Split("/") {
			pieces = append(pieces, string(piece.Append(nil, args, strconv.AppendQuote)))
		}
		if got, want := strings.Join(pieces, "/"), string(parsed.Append(nil, args, strconv.AppendQuote)); got != want || len(pieces) != strings.Count(text, "/")+1 {
			t.Fatalf("%q was split into %q", want, pieces)
		}
	})
}
