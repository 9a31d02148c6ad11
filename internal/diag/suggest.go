package diag

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxCompared bounds the work on a name, which may be as long as the input that it came in.
const maxCompared = 256

// Nearest returns the known name that is most like name, and whether it is close enough to be a slip.
func Nearest(name string, known []string) (nearest string, slip bool) {
	name = name[:min(len(name), maxCompared)]
	best := -1
	for _, k := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k))
		if best < 0 || d < best || d == best && k < nearest {
			nearest, best = k, d
		}
	}
	return nearest, best >= 0 && best <= max(2, len(name)/3)
}

// Suggest hints at the known name that the user probably meant, if there is one, and returns e.
func (e *Error) Suggest(name string, known []string) *Error {
	if nearest, slip := Nearest(name, known); slip {
		return e.WithHint("did you mean %q?", nearest)
	}
	return e
}
