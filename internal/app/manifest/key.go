package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/diag"
)

// Key is one key or array item with its value, or the place where a key that is not set would be.
// A reader that meets the wrong kind of value records the problem and returns its fallback.
type Key struct {
	// Name is the last part of the key, and empty for an array item.
	Name string

	file    *File
	parent  *Key
	offset  int
	value   any
	members map[string]*Key
	items   []*Key

	known  []string // the members that were asked for
	read   bool
	failed bool
}

// Set reports whether the file has this key.
func (k *Key) Set() bool { return k.value != nil }

// Failed reports whether a problem was recorded at this key or below it.
func (k *Key) Failed() bool { return k.failed }

// IsTable reports whether the value is a table.
func (k *Key) IsTable() bool { return k.members != nil }

// Get returns a member of a table, and makes its name a known one.
func (k *Key) Get(name string) *Key {
	k.wantTable()
	k.known = append(k.known, name)
	member := k.members[name]
	if member == nil {
		return &Key{Name: name, file: k.file, parent: k, offset: unplaced}
	}
	member.read = true
	return member
}

// Need is Get for a member that must be set.
func (k *Key) Need(name string) *Key {
	member := k.Get(name)
	if !member.Set() && (k.IsTable() || !k.Set()) {
		member.Errorf("manifest.key.missing", "this key is required")
	}
	member.failed = member.failed || !member.Set()
	return member
}

// Entries returns, in file order, the members of a table whose names the user chooses.
func (k *Key) Entries() []*Key {
	k.wantTable()
	entries := k.inOrder()
	for _, e := range entries {
		e.read = true
	}
	return entries
}

func (k *Key) inOrder() []*Key {
	return slices.SortedFunc(maps.Values(k.members), func(a, b *Key) int { return cmp.Compare(a.offset, b.offset) })
}

// Items returns the items of an array. A lone value counts as an array of one.
func (k *Key) Items() []*Key {
	if _, array := k.value.([]any); array || !k.Set() {
		return k.items
	}
	return []*Key{k}
}

// Find returns the deepest key that is set along a dotted path below k.
func (k *Key) Find(dotted string) *Key {
	for end := len(dotted); end > 0; end = strings.LastIndexByte(dotted[:end], '.') {
		if member := k.members[dotted[:end]]; member != nil {
			return member.Find(dotted[min(end+1, len(dotted)):])
		}
	}
	return k
}

func (k *Key) wantTable() {
	if k.Set() && !k.IsTable() && !k.failed {
		k.wrongType("a table")
	}
}

var bareName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// String returns the whole dotted key.
func (k *Key) String() string {
	var names []string
	for ; k.parent != nil; k = k.parent {
		switch {
		case k.parent.items != nil:
		case bareName.MatchString(k.Name):
			names = append(names, k.Name)
		default:
			names = append(names, strconv.Quote(k.Name))
		}
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}

// Place puts e at this key and names the key in its message. It records nothing.
func (k *Key) Place(e *diag.Error) *diag.Error {
	e.Message = k.String() + ": " + e.Message
	return k.file.place(e, k.start())
}

// Pos returns where the key is, or where the nearest table around it starts.
func (k *Key) Pos() diag.Pos { return k.file.place(new(diag.Error), k.start()).Pos }

func (k *Key) start() int {
	for k.offset == unplaced && k.parent != nil {
		k = k.parent
	}
	return max(k.offset, 0)
}

const maxProblems = 200

// Problem is one that has been recorded, and can still be given a hint.
type Problem struct{ recorded *diag.Error }

// WithHint says what to do about the problem.
func (p Problem) WithHint(format string, args ...any) Problem {
	return Problem{p.recorded.WithHint(format, args...)}
}

// Suggest replaces the hint if name is probably a slip for a known one.
func (p Problem) Suggest(name string, known []string) Problem {
	return Problem{p.recorded.Suggest(name, known)}
}

// Report records e as a problem with this key.
func (k *Key) Report(e *diag.Error) Problem {
	for up := k; up != nil && !up.failed; up = up.parent {
		up.failed = true
	}
	switch n := len(k.file.problems); {
	case n < maxProblems:
		k.file.problems = append(k.file.problems, k.Place(e))
	case n == maxProblems:
		k.file.problems = append(k.file.problems, k.Place(diag.New("manifest.problems.too_many", "stopped reporting after %d problems", n)))
	}
	return Problem{e}
}

// Errorf records a problem with this key.
func (k *Key) Errorf(code, format string, args ...any) Problem {
	return k.Report(diag.New(code, format, args...))
}

// Refuse records that a key is known and does not belong here.
func (k *Key) Refuse(code, format string, args ...any) Problem {
	k.read = true
	return k.Errorf(code, format, args...)
}

// Invalid records that the value has the right type and makes no sense.
func (k *Key) Invalid(format string, args ...any) Problem {
	return k.Errorf("manifest.value.invalid", format, args...)
}

func (k *Key) reportUnread() {
	for _, item := range k.items {
		item.reportUnread()
	}
	for _, member := range k.inOrder() {
		switch {
		case member.read:
			member.reportUnread()
		case k.known != nil:
			member.Errorf("manifest.key.unknown", "unknown key").WithHint("%s", k.advise(member.Name))
		}
	}
}

func (k *Key) advise(unknown string) string {
	nearest, slip := diag.Nearest(unknown, k.known)
	if slip {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	known := slices.Compact(slices.Sorted(slices.Values(k.known)))
	return fmt.Sprintf("the nearest known key is %q; this table takes %s", nearest, strings.Join(known, ", "))
}
