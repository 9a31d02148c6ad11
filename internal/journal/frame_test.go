package journal_test

import (
	"context"
	"crypto/sha256"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// served is a store that yields the given frames, then the given error.
type served struct {
	journal.Store
	frames []journal.Frame
	err    error
}

func (served) Lineage(context.Context, string) (journal.Summary, error) {
	return journal.Summary{}, nil
}

func (s served) Frames(context.Context, journal.Summary, uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for _, f := range s.frames {
			if !yield(f, nil) {
				return
			}
		}
		if s.err != nil {
			yield(journal.Frame{}, s.err)
		}
	}
}

// hashOfMain spells out what is hashed for heads 1 to 2 of lineage "main".
func hashOfMain(version byte, data string) journal.Hash {
	const seven = "\x00\x00\x00\x00\x00\x00\x00"
	return sha256.Sum256([]byte(seven + "\x04main" + strings.Repeat("\x00", 32) + string(version) + seven + "\x01" + seven + "\x02" + data))
}

func TestTheHashedBytesNeverChange(t *testing.T) {
	if got, want := journal.Seal("main", journal.Tip{}, 2, []byte("data")).Hash, hashOfMain(1, "data"); got != want {
		t.Fatalf("got %x, want %x", got, want)
	}
}

func TestReadNamesTheFirstBadHead(t *testing.T) {
	a := journal.Seal("main", journal.Tip{}, 2, []byte("a"))
	b := journal.Seal("main", a.Tip(), 5, []byte("b"))
	c := journal.Seal("main", b.Tip(), 6, []byte("c"))
	edited, shorter := b, b
	edited.Data, shorter.Last = []byte("B"), 4
	newer := journal.Frame{Version: 2, First: 1, Last: 2, Hash: hashOfMain(2, "")}

	for name, test := range map[string]struct {
		frames []journal.Frame
		want   string
	}{
		"nothing":           {nil, "head 1: the log stops short of head 6"},
		"no last frame":     {[]journal.Frame{a, b}, "head 6: the log stops short"},
		"a gap":             {[]journal.Frame{a, c}, "head 3: the frame that should start here is missing"},
		"a repeat":          {[]journal.Frame{a, a, b, c}, "head 3: the frame that should"},
		"edited data":       {[]journal.Frame{a, edited, c}, "head 3: the frame does not match its hash"},
		"edited heads":      {[]journal.Frame{a, shorter, c}, "head 3: the frame does not match"},
		"another lineage's": {[]journal.Frame{journal.Seal("other", journal.Tip{}, 2, a.Data), b, c}, "head 1: the frame does not match"},
		"another ending":    {[]journal.Frame{a, b, journal.Seal("main", b.Tip(), 6, nil)}, "head 6: the log does not end where"},
		"beyond the tip":    {[]journal.Frame{a, b, c, journal.Seal("main", c.Tip(), 7, nil)}, "head 7: the log does not end where"},
		"a newer format":    {[]journal.Frame{newer}, "head 1: frame format 2 is not known"},
	} {
		_, err := storetest.ReadAll(t.Context(), served{frames: test.frames}, journal.Summary{Name: "main", Tip: c.Tip()})
		if err == nil || !strings.Contains(err.Error(), `store.corrupt: lineage "main", `+test.want) {
			t.Errorf("%s: got %v, want %s", name, err, test.want)
		}
	}
}

func TestAFailedReadIsNotCorruption(t *testing.T) {
	a := journal.Seal("main", journal.Tip{}, 1, nil)
	store := served{frames: []journal.Frame{a}, err: journal.Unavailable("no disk")}
	var codes []string
	for _, err := range journal.Read(t.Context(), store, journal.Summary{Name: "main", Tip: journal.Tip{Head: 2}}) {
		codes = append(codes, diag.Code(err))
	}
	if want := []string{"", "store.unavailable"}; !slices.Equal(codes, want) {
		t.Fatalf("got %q, want %q", codes, want)
	}
}
