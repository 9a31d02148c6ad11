package credential

import (
	"encoding/base64"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAStreamIsScrubbedAsAWholeTextIs(t *testing.T) {
	const token = "sk_live/4eC39HqLyjWDarjtT1zd"
	secret := newSecret("KEY", token)
	echoes := []string{token, `\\\u0073k_live\/4eC39HqLyjWDarjtT1zd`, base64.StdEncoding.EncodeToString([]byte(token))}
	for _, edge := range []int{leastWindow - secret.ScrubStream(nil).reach, leastWindow} {
		for _, echo := range echoes {
			for _, before := range []int{0, 1, 2, 10, len(echo)} {
				text := strings.Repeat(".", edge-before) + echo + strings.Repeat(".", 40_000) + echo
				stream := secret.ScrubStream(strings.NewReader(text))
				got, err := io.ReadAll(stream)
				if err != nil || string(got) != secret.Scrub(text) || strings.Contains(string(got), "4eC39") || !stream.Redacted() {
					t.Fatalf("%s, %d before %d: got %q, %v", echo, before, edge, strings.ReplaceAll(string(got), ".", ""), err)
				}
			}
		}
	}
}

func TestAStreamThatFailsKeepsBackHalfAnEcho(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("the key is sk_live_4eC39"), iotest.ErrReader(io.ErrUnexpectedEOF))
	got, err := io.ReadAll(newSecret("KEY", "sk_live_4eC39HqLyjWD").ScrubStream(cut))
	if !errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(string(got), "sk_") {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkScrubStream(b *testing.B) {
	const size = 8 << 20
	secret := newSecret("KEY", "sk_live_4eC39HqLyjWD")
	for b.SetBytes(size); b.Loop(); {
		if _, err := io.Copy(io.Discard, secret.ScrubStream(io.LimitReader(rand.NewChaCha8([32]byte{}), size))); err != nil {
			b.Fatal(err)
		}
	}
}
