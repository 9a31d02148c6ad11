package console

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isUnseen is true of a character that shows as nothing, or reorders those around it. The two
// joiners are left out, since Persian and emoji need them.
func isUnseen(r rune) bool {
	return !unicode.IsGraphic(r) && !strings.ContainsRune("\t\n\r\u200c\u200d", r)
}

// exposed spells out the unseen characters in a page's text, so that a value cannot read as another.
// Attributes and text areas stay as they are, since forms send them back. html/template has
// escaped every < and > that is not the page's own.
func exposed(page []byte) []byte {
	out := make([]byte, 0, len(page))
	for part := range bytes.SplitAfterSeq(page, []byte("<")) {
		tag, text, closed := bytes.Cut(part, []byte(">"))
		if !closed || bytes.HasPrefix(tag, []byte("textarea")) || !bytes.ContainsFunc(text, isUnseen) {
			out = append(out, part...)
			continue
		}
		out = append(append(out, tag...), '>')
		for _, r := range string(text) {
			if isUnseen(r) {
				out = fmt.Appendf(out, "‹%U›", r)
			} else {
				out = utf8.AppendRune(out, r)
			}
		}
	}
	return out
}
