package app

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
)

const maxLineageLength = 200

// CheckLineage fails unless users may write to a lineage of this name.
func CheckLineage(name string) error {
	first, _ := utf8.DecodeRuneInString(name)
	plain := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	odd := func(r rune) bool { return !plain(r) && !unicode.IsMark(r) && !strings.ContainsRune("._-:@+=", r) }
	if len(name) > maxLineageLength || !plain(first) || strings.ContainsFunc(name, odd) {
		return diag.New("lineage.name.invalid", "%.220q cannot name a lineage", name).
			WithHint("a name starts with a letter or digit, may also have . _ - : @ + =, and is at most %d bytes", maxLineageLength)
	}
	return nil
}

// checkLineage reports a key that leads to a name like this one, if no lineage may have it.
func checkLineage(key *manifest.Key, name string) {
	if err := CheckLineage(name); err != nil {
		problem := diag.From(err)
		key.Errorf(problem.Code, "%q cannot name a lineage", key.Text()).WithHint("%s", problem.Hint)
	}
}

func checkLineageGlob(key *manifest.Key, glob string) {
	checkLineage(key, strings.ReplaceAll(glob, "*", "x"))
}
