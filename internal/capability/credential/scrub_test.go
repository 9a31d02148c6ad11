package credential_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/capability/credential"
	_ "github.com/tarski/tarski/internal/seededtest"
)

func secretOf(t testing.TB, text string) *credential.Secret {
	secret, err := credential.NewSource(nil, "", func(string) string { return text }).Resolve(ref(t, "KEY"), "")
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func inJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted[1 : len(quoted)-1])
}

var escapers = map[string]func(string) string{
	"json":         inJSON,
	"json slashes": func(s string) string { return strings.ReplaceAll(inJSON(s), "/", `\/`) },
	"json units": func(s string) (out string) {
		for _, unit := range utf16.Encode([]rune(s)) {
			out += fmt.Sprintf(`\u%04X`, unit)
		}
		return out
	},
	"query": url.QueryEscape,
	"path":  url.PathEscape,
	"all bytes": func(s string) (out string) {
		for _, c := range []byte(s) {
			out += fmt.Sprintf("%%%02x", c)
		}
		return out
	},
}

var (
	secrets = rapid.StringMatching(`[a-zA-Z0-9"\\/+=&<%é😀_-]{6}[ a-z]{2}[a-zA-Z0-9"\\/+=&<é😀_-]{4,40}`)
	layers  = rapid.SliceOfN(rapid.SampledFrom([]string{"json", "json slashes", "json units", "query", "path", "all bytes"}), 0, 3)
)

func TestAnEscapedEchoIsReplacedAndNothingElse(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		text := secrets.Draw(rt, "secret")
		parts := []string{"{é/% ", text, " \n\"", text, "!"}
		for _, name := range layers.Draw(rt, "layers") {
			for i := range parts {
				parts[i] = escapers[name](parts[i])
			}
		}
		echo := strings.Join(parts, "")
		parts[1], parts[3] = credential.Redacted, credential.Redacted
		if got, want := secretOf(t, text).Scrub(echo), strings.Join(parts, ""); got != want {
			rt.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestABase64EchoIsReplacedAtAnyAlignment(t *testing.T) {
	wrap := regexp.MustCompile(`.{10}`)
	rapid.Check(t, func(rt *rapid.T) {
		text := secrets.Draw(rt, "secret")
		before := rapid.StringMatching(`[a-z]{0,2}`).Draw(rt, "before")
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding}).Draw(rt, "encoding")
		inner := rapid.SampledFrom([]func(string) string{strings.Clone, inJSON, url.QueryEscape}).Draw(rt, "inner")
		echo := encoding.EncodeToString([]byte(before + inner(text) + "z"))
		head, tail := echo[:(len(before)*8+5)/6], echo[(len(before)+len(inner(text)))*8/6:]
		if rapid.Bool().Draw(rt, "wrapped") {
			echo = head + wrap.ReplaceAllString(echo[len(head):len(echo)-len(tail)-1], "$0\r\n") + echo[len(echo)-len(tail)-1:]
		}
		for _, name := range layers.Draw(rt, "layers") {
			echo, head, tail = escapers[name](echo), escapers[name](head), escapers[name](tail)
		}
		got := secretOf(t, text).Scrub(echo)
		if start, end, found := strings.Cut(got, credential.Redacted); !found || len(start) > len(head) || len(end) > len(tail) {
			rt.Fatalf("%q became %q", echo, got)
		}
	})
}

func TestShortAndBasicSecrets(t *testing.T) {
	for _, c := range [][3]string{
		{"tok", `{"token":"stock"}`, `{"token":"stock"}`},
		{"tok", `bad key tok, Bearer%20tok, dG9r`, `bad key [redacted], [redacted], [redacted]`},
		{"Basic bWU6aHVudGVyMi0x", `bWU6aHVudGVyMi0x is me:hunter2-1`, `[redacted] is me:[redacted]`},
		{"Basic c2tfbGl2ZV8xMjM6", `no key sk_live_123`, `no key [redacted]`},
	} {
		if got := secretOf(t, c[0]).Scrub(c[1]); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func FuzzScrub(f *testing.F) {
	for _, text := range []string{`\u00`, "%", `%5Cu0063anary/123`, "cana\r\nry%2f123", `\ud83d\ude00\`} {
		f.Add(text, text)
	}
	const text = "canary/123"
	secret := secretOf(f, text)
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := secret.Scrub(before + text + after); strings.Contains(got, text) || !strings.Contains(got, credential.Redacted) {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkScrub(b *testing.B) {
	secret := secretOf(b, "sk_test_0123456789abcdef")
	body := strings.Repeat("{\"id\": \"re_123\", \"note\": \"a \\\"b\\\"\", \"url\": \"https://example.com/a%20b\"},\n", 1<<13)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		secret.Scrub(body)
	}
}
