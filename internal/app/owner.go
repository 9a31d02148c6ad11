package app

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
)

const maxKindLength = 200

// owner is the first manifest entry through which a kind enters.
type owner struct {
	sort string
	pos  diag.Pos
}

// own returns the kind that key names, which can then no longer be appended, or "" if there is none
// to have. Owners of one sort, such as "webhook", may share a kind within a file.
func (l *loader) own(key *manifest.Key, sort string) string {
	kind, pos := key.Word(""), key.Pos()
	switch first, owned := l.owners[kind]; {
	case kind == "":
	case IsReservedKind(kind):
		key.Invalid("the kind %q belongs to the runtime", kind)
	case len(kind) > maxKindLength || strings.ContainsFunc(kind, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }):
		key.Invalid("a kind is a word of at most %d bytes", maxKindLength)
	case !owned:
		l.owners[kind] = owner{sort, pos}
		return kind
	case first.sort != sort || first.pos.File != pos.File:
		key.Errorf("manifest.kind.owned", "the kind %q already belongs to the %s at %s:%d", kind, first.sort, first.pos.File, first.pos.Line).
			WithHint("give this %s a kind of its own", sort)
	default:
		return kind
	}
	return ""
}

// expectMapper warns if no mapper takes the kind that key names. Mappers have been read.
func (l *loader) expectMapper(key *manifest.Key, code string) {
	if kind, kinds := key.Text(), l.Kinds(); !slices.Contains(kinds, kind) {
		l.warn(key.Place(diag.New(code, "no mapper takes the kind %q", kind).Suggest(kind, kinds)))
	}
}
