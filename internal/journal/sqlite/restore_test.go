package sqlite_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

// labelled returns a stopped store with a label. If it was killed, the label is only in its WAL.
func labelled(t *testing.T, label string, killed bool) string {
	path := newPath(t)
	s := open(t, path)
	must(t, s.Put(t.Context(), "label", []byte(label)))
	if !killed {
		must(t, s.Close())
		return path
	}
	return twinOf(t, path, "", "-wal", "-shm")
}

func twinOf(t *testing.T, path string, suffixes ...string) string {
	twin := newPath(t)
	for _, suffix := range suffixes {
		if content, err := os.ReadFile(path + suffix); !os.IsNotExist(err) {
			must(t, err)
			must(t, os.WriteFile(twin+suffix, content, 0o600))
		}
	}
	return twin
}

// labelOf returns the label of a store, or the code that it is refused with. It leaves the files as they are.
func labelOf(t *testing.T, path string) string {
	s, err := sqlite.Open(t.Context(), twinOf(t, path, "", "-wal", "-shm"), sqlite.Options{})
	if err != nil {
		return diag.Code(err)
	}
	label, err := s.Get(t.Context(), "label")
	must(t, err)
	must(t, s.Close())
	return string(label)
}

func TestACrashAtAnyStepOfARestoreLosesNeitherStore(t *testing.T) {
	t.Parallel()
	backup := labelled(t, "new", false)
	draft := func() sqlite.Draft { return sqlite.Draft{Path: twinOf(t, backup, "")} }
	for _, killed := range []bool{false, true} {
		old := labelled(t, "old", killed)
		for done := range len(draft().Replacement("", "")) + 1 {
			t.Run(fmt.Sprint("killed ", killed, " after ", done), func(t *testing.T) {
				path := twinOf(t, old, "", "-wal", "-shm")
				aside := sqlite.Aside(path)
				for _, step := range draft().Replacement(path, aside)[:done] {
					must(t, step())
				}
				switch label := labelOf(t, path); label {
				case "old":
				case "new", "store.corrupt":
					if kept := labelOf(t, aside); kept != "old" {
						t.Errorf("the store is %q, and what was kept is %q", label, kept)
					}
				default:
					t.Errorf("the store is %q", label)
				}
				again, err := draft().Replace(t.Context(), path, 0)
				must(t, err)
				if label := labelOf(t, path); label != "new" || labelOf(t, aside) != "old" && labelOf(t, again) != "old" {
					t.Errorf("after another restore the store is %q, or the old one is gone", label)
				}
			})
		}
	}
}

func TestGatheringLeavesEveryCommitInTheFile(t *testing.T) {
	t.Parallel()
	path := labelled(t, "latest", true)
	if labelOf(t, twinOf(t, path, "")) == "latest" {
		t.Fatal("the commit was in the file already")
	}
	must(t, sqlite.Gather(t.Context(), path))
	if label := labelOf(t, twinOf(t, path, "")); label != "latest" {
		t.Errorf("the file alone gives %q", label)
	}
	must(t, open(t, path).Put(t.Context(), "label", []byte("more")))
	if err := sqlite.Gather(t.Context(), path); diag.Code(err) != "store.locked" {
		t.Errorf("a store in use gives %v", err)
	}
}
