package command

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/surface/api"
)

// printJSON prints v as one line.
func (e *env) printJSON(v any) error {
	line, err := api.Marshal(v)
	if err == nil {
		_, err = e.out.Write(line)
	}
	return err
}

// printRaw prints JSON that is on one line already.
func (e *env) printRaw(line []byte) error {
	_, _ = e.out.Write(line) // the next write has the same error
	return e.out.WriteByte('\n')
}

// printf prints one line for a person. It is safe for users' text.
func (e *env) printf(format string, args ...any) {
	fmt.Fprintln(e.out, printable(fmt.Sprintf(format, args...)))
}

// printResult prints v under --json, and otherwise a line that says the same to a person.
func (e *env) printResult(v any, format string, args ...any) error {
	if e.json {
		return e.printJSON(v)
	}
	e.printf(format, args...)
	return nil
}

// printable spells out whatever a terminal would act on or hide, line breaks included.
func printable(text string) string {
	if isPlain(text) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(char)
		} else {
			b.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

// printableLines is printable for text of our own that has lines and tabs.
func printableLines(text string) string {
	var b strings.Builder
	for {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			return b.String() + printable(text)
		}
		b.WriteString(printable(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
}

func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// brief cuts text that would swamp a table. --json has all of it.
func brief(text string) string {
	const most = 200
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return fmt.Sprintf("%.*s…", most-1, text)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// count spells a number of things: "1 effect", "2 effects".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// commandLine spells a command for the user to type, on the same store as this one.
func (e *env) commandLine(command string) string {
	words, store := []string{"tarski", command}, e.store
	if postgres.IsURL(store) {
		store = "URL" // it may hold a password
	}
	for _, flag := range []struct{ name, value, usual string }{{"--app", e.app, "."}, {"--store", store, ""}, {"--server", e.server, ""}} {
		if flag.value != flag.usual {
			words = append(words, flag.name, shellWord(flag.value))
		}
	}
	return strings.Join(words, " ")
}

func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/.:_-+=@", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
