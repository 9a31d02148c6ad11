package credential

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/value"
)

// Redacted stands where a secret was echoed. It is plain text inside a JSON string.
const Redacted = "[redacted]"

// maxLayers is how many rounds of escaping are seen through, as for a URL in JSON in JSON.
const maxLayers = 3

// Scrub replaces each echo of the secret: as it is or in base64, under any mix of JSON and URL escapes.
func (s *Secret) Scrub(text string) string {
	if s == nil || len(text) < len(s.spellings[0]) {
		return text
	}
	echoes := s.find(text, maxLayers)
	if len(echoes) == 0 {
		return text
	}
	var b strings.Builder
	kept := 0
	for _, e := range merge(echoes) {
		b.WriteString(text[kept:e.start])
		b.WriteString(Redacted)
		kept = e.end
	}
	b.WriteString(text[kept:])
	return b.String()
}

type span struct{ start, end int }

// merge sorts spans and joins those that overlap.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// find undoes escapes instead of listing them, since encoders differ in what they escape and how.
func (s *Secret) find(text string, layers int) []span {
	echoes := s.match(text)
	// Some base64 encoders wrap their lines.
	echoes = append(echoes, lineBreaks.search(text, s.match)...)
	if layers > 0 {
		deeper := func(plain string) []span { return s.find(plain, layers-1) }
		echoes = append(echoes, jsonEscapes.search(text, deeper)...)
		echoes = append(echoes, urlEscapes.search(text, deeper)...)
	}
	return echoes
}

// match finds the spellings as they are. A short one counts only as a whole word, or a stand-in
// key such as "x" would ruin every answer.
func (s *Secret) match(text string) []span {
	var echoes []span
	for _, spelling := range s.spellings {
		for from := 0; ; {
			i := strings.Index(text[from:], spelling)
			if i < 0 {
				break
			}
			e := span{from + i, from + i + len(spelling)}
			if len(spelling) >= distinctive || !inWord(text, e.start-1) && !inWord(text, e.end) {
				echoes = append(echoes, e)
			}
			from = e.end
		}
	}
	return echoes
}

func inWord(text string, i int) bool {
	return 0 <= i && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
}

// layer is one kind of escaping.
type layer struct {
	// marks are the bytes that can start an escape.
	marks string
	// undo reads the escape that starts text, and returns its meaning and width; 0 if there is none.
	undo func(text string) (string, int)
}

var (
	lineBreaks = layer{"\r\n", func(string) (string, int) { return "", 1 }}
	urlEscapes = layer{"%", func(text string) (string, int) {
		if b, ok := hexAt(text, 1, 2); ok {
			return string([]byte{byte(b)}), 3
		}
		return "", 0
	}}
	jsonEscapes = layer{`\`, undoJSON}
)

func undoJSON(text string) (string, int) {
	if len(text) < 2 {
		return "", 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return "\"\\/\b\f\n\r\t"[i : i+1], 2
	}
	unit, ok := hexAt(text, 2, 4)
	if text[1] != 'u' || !ok {
		return "", 0
	}
	width := 6
	if low, ok := hexAt(text, 8, 4); ok && unit>>10 == 0xD800>>10 && low>>10 == 0xDC00>>10 && text[6:8] == `\u` {
		width = 12
	}
	return value.Unquote(`"` + text[:width] + `"`), width
}

func hexAt(text string, at, digits int) (uint64, bool) {
	if len(text) < at+digits || strings.Trim(text[at:at+digits], "0123456789abcdefABCDEF") != "" {
		return 0, false
	}
	n, err := strconv.ParseUint(text[at:at+digits], 16, 16)
	return n, err == nil
}

// escapes calls visit with the place and meaning of each escape, in order.
func (l layer) escapes(text string, visit func(at span, meaning string)) {
	for from := 0; ; {
		i := strings.IndexAny(text[from:], l.marks)
		if i < 0 {
			return
		}
		from += i
		meaning, width := l.undo(text[from:])
		if width > 0 {
			visit(span{from, from + width}, meaning)
		}
		from += max(width, 1)
	}
}

// search runs find on text with this layer undone, and returns where the results stand in text.
func (l layer) search(text string, find func(string) []span) []span {
	var plain strings.Builder
	kept := 0
	l.escapes(text, func(at span, meaning string) {
		if kept == 0 {
			plain.Grow(len(text))
		}
		plain.WriteString(text[kept:at.start])
		plain.WriteString(meaning)
		kept = at.end
	})
	if kept == 0 {
		return nil
	}
	plain.WriteString(text[kept:])
	found := merge(find(plain.String()))
	if len(found) == 0 {
		return nil
	}

	// Walk the escapes again, moving each bound by what was saved before it.
	starts, ends, saved := 0, 0, 0
	moveUpTo := func(limit int) {
		for ; starts < len(found) && found[starts].start < limit; starts++ {
			found[starts].start += saved
		}
		for ; ends < len(found) && found[ends].end <= limit; ends++ {
			found[ends].end += saved
		}
	}
	l.escapes(text, func(at span, meaning string) {
		moveUpTo(at.start - saved)
		if meaning != "" {
			// A span that starts at this escape takes all of it.
			for ; starts < len(found) && found[starts].start < at.start-saved+len(meaning); starts++ {
				found[starts].start = at.start
			}
		}
		saved += at.end - at.start - len(meaning)
	})
	moveUpTo(len(text))
	return found
}
