package lineage

import (
	"crypto/sha256"
	"encoding/base32"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/value"
)

// System is the lineage that holds queue control records. Users can read it and not append to it.
const System = "_system"

// CheckName fails unless users may write to a lineage of this name.
func CheckName(name string) error { return app.CheckLineage(name) }

// Tenant returns a lineage's name up to the first colon.
func Tenant(name string) string {
	tenant, _, _ := strings.Cut(name, ":")
	return tenant
}

// An id is a prefix, a locator that depends on the lineage alone, and a hash. The locator lets
// an operator's command find the lineage by its name, so no index of ids is ever written.
const (
	effectPrefix  = "eff_"
	holdPrefix    = "hold_"
	locatorLength = 6
)

var alphabet = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func appendLocator(b []byte, name string) []byte {
	sum := sha256.Sum256([]byte(name))
	return alphabet.AppendEncode(b, sum[:4])[:len(b)+locatorLength]
}

// Locates reports whether an effect, attempt or hold id may belong to the named lineage.
func Locates(id, name string) bool {
	_, rest, _ := strings.Cut(id, "_")
	return strings.HasPrefix(rest, string(appendLocator(make([]byte, 0, 8), name)))
}

// CalledTool returns the tool of an effect that was called by name, given its intent, else "".
func CalledTool(intent string) string {
	if tool, called := strings.CutPrefix(intent, callPrefix); called {
		return tool
	}
	return ""
}

// IsEffectID reports whether text has the form of an effect or attempt id.
func IsEffectID(text string) bool {
	return strings.HasPrefix(text, effectPrefix) && !strings.Contains(text, "(")
}

// IsHoldID reports whether text has the form of a hold's id.
func IsHoldID(text string) bool {
	return strings.HasPrefix(text, holdPrefix) && !strings.Contains(text, "(")
}

// id names a subject in this lineage by size bytes of its hash.
func (l *Lineage) id(prefix string, size int, subject ...value.Row) string {
	key := make([]byte, 0, 256)
	for _, row := range subject {
		key = row.AppendKey(key)
	}
	sum := sha256.Sum256(key)
	id := appendLocator(append(make([]byte, 0, 48), prefix...), l.name)
	return string(alphabet.AppendEncode(id, sum[:size]))
}

// effectID is stored and sent to providers, so its derivation never changes.
func (l *Lineage) effectID(intent string, keys value.Row, generation int) string {
	scope := value.Row{value.Text(l.program.ID), value.Text(l.name), value.Text(intent), value.Int(int64(generation))}
	return l.id(effectPrefix, 16, scope, keys)
}

// holdID is stored in waivers, so its derivation never changes.
func (l *Lineage) holdID(kind string, match ...value.Value) string {
	return l.id(holdPrefix, 10, value.Row{value.Text(kind)}, match)
}

// SplitAttemptID returns the effect and the attempt number, which is 0 if id names only an effect,
// or an attempt that a restore has lost.
func SplitAttemptID(id string) (effect string, attempt int) {
	effect, number, _ := strings.Cut(id, ".")
	if attempt, err := strconv.Atoi(number); err == nil && attempt >= 0 {
		return effect, attempt
	}
	return id, 0
}
