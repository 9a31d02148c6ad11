package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/diag"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	word
	number
	quoted
	sign
	// junk has been reported already.
	junk
)

type token struct {
	Span
	kind tokenKind
	// means is the word or sign that the token stands for, or the content of quoted text.
	means string
	start int
	// first is true if nothing precedes the token on its line.
	first bool
}

func (t token) is(s string) bool { return (t.kind == word || t.kind == sign) && t.means == s }

func (t token) describe() string {
	if t.kind == endOfFile {
		return "the end of the file"
	}
	if t.kind == quoted {
		return "text"
	}
	return strconv.Quote(t.Text[:min(len(t.Text), 60)])
}

// signs has the longer spellings first. One with a hint is another language's, and is reported
// and then read as what it means here, so that the rest of the statement is still checked.
var signs = []struct{ spelt, means, hint string }{
	{"===", "==", "write =="},
	{"!==", "!=", "write !="},
	{`\==`, "!=", "write !="},
	{`\=`, "!=", "write !="},
	{"<>", "!=", "write !="},
	{"=<", "<=", "write <="},
	{"=>", ">=", "write >="},
	{":=", "=", "write = to give a variable a value"},
	{"&&", ",", "separate conditions with a comma"},
	{"||", ",", orHint},
	{`\+`, "not", "write not"},
	{spelt: ":-"}, {spelt: "=="}, {spelt: "!="}, {spelt: "<="}, {spelt: ">="},
	{"!", "not", "write not"},
	{";", ";", orHint},
}

const orHint = `for "or", write a second rule with the same head; a statement ends with a full stop`

type scanner struct {
	text string
	at   int
	pos  diag.Pos
	line string
	// previous is the last token returned.
	previous token
	errs     diag.List
}

func newScanner(src diag.Source) scanner {
	s := scanner{text: strings.TrimPrefix(src.Text, "\uFEFF"), pos: diag.Pos{File: src.Name}}
	s.startLine()
	return s
}

func (s *scanner) startLine() {
	line, _, _ := strings.Cut(s.text[s.at:], "\n")
	s.line = strings.TrimRight(line, "\r")
	s.pos.Line++
	s.pos.Col = 1
}

// take consumes n bytes.
func (s *scanner) take(n int) Span {
	span := Span{Pos: s.pos, Text: s.text[s.at : s.at+n], line: s.line}
	for end := s.at + n; s.at < end; {
		r, size := utf8.DecodeRuneInString(s.text[s.at:])
		s.at += size
		s.pos.Col++
		if r == '\n' {
			s.startLine()
		}
	}
	return span
}

func (s *scanner) errorf(at Span, format string, args ...any) Reported {
	return Report(&s.errs, at.Errorf("rules.syntax", format, args...))
}

// until returns the length of the start of s in which stop holds for no character.
func until(s string, stop func(rune) bool) int {
	if i := strings.IndexFunc(s, stop); i >= 0 {
		return i
	}
	return len(s)
}

func endsLine(r rune) bool   { return r == '\n' || r == '\r' }
func startsWord(r rune) bool { return r == '_' || unicode.IsLetter(r) }
func endsWord(r rune) bool   { return !startsWord(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) }
func isDigit(r rune) bool    { return r >= '0' && r <= '9' }

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func (s *scanner) skipSpace() {
	for {
		s.take(until(s.text[s.at:], func(r rune) bool { return !unicode.IsSpace(r) }))
		rest := s.text[s.at:]
		// A % that opens a line is the remainder only if an expression may be going on.
		percent := strings.HasPrefix(rest, "%") && (s.previous.Text == "" || s.previous.is(".") || s.previous.is(",") || s.pos.Col == 1)
		var foreign Span
		switch {
		case strings.HasPrefix(rest, "--"):
			s.take(until(rest, endsLine))
			continue
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#"), percent:
			foreign = s.take(until(rest, endsLine))
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest, "*/")
			foreign = s.take(len(rest) - len(after))
		default:
			return
		}
		s.errorf(foreign, "this is not how a comment starts").WithHint("a comment starts with -- and runs to the end of the line")
	}
}

func (s *scanner) scan() token {
	s.skipSpace()
	t := token{start: s.at, first: s.pos.Line > s.previous.Pos.Line}
	rest := s.text[s.at:]
	switch r := firstRune(rest); {
	case rest == "":
		t.Span = s.take(0)
	case startsWord(r):
		t.kind, t.Span = word, s.take(wordLength(rest))
		t.means = t.Text
	case isDigit(r):
		t.kind, t.Span = number, s.take(numberLength(rest))
	case closers[r] != 0:
		s.scanQuoted(&t, rest)
	default:
		s.scanSign(&t, rest)
	}
	s.previous = t
	return t
}

// wordLength takes a dot as part of a name only if the name goes on directly after it.
func wordLength(s string) int {
	n := until(s, endsWord)
	for strings.HasPrefix(s[n:], ".") && !endsWord(firstRune(s[n+1:])) {
		n += 1 + until(s[n+1:], endsWord)
	}
	return n
}

// numberLength includes any letters that follow, so that 30s is one mistake.
func numberLength(s string) int {
	n := until(s, endsWord)
	for n+1 < len(s) && isDigit(rune(s[n+1])) {
		exponent := (s[n] == '-' || s[n] == '+') && (s[n-1] == 'e' || s[n-1] == 'E')
		if s[n] != '.' && !exponent {
			break
		}
		n += 1 + until(s[n+1:], endsWord)
	}
	return n
}

var closers = map[rune]rune{'"': '"', '\'': '\'', '`': '`', '“': '”', '‘': '’'}

func (s *scanner) scanQuoted(t *token, rest string) {
	opener, size := utf8.DecodeRuneInString(rest)
	escaped := false
	n := size + until(rest[size:], func(r rune) bool {
		stop := endsLine(r) || r == closers[opener] && !escaped
		escaped = r == '\\' && !escaped
		return stop
	})
	if firstRune(rest[n:]) != closers[opener] {
		t.kind, t.Span = junk, s.take(n)
		s.errorf(t.Span, "this text has no closing quote").WithHint(`text ends on the line where it starts; write \n for a line break`)
		return
	}
	t.kind, t.Span = quoted, s.take(n+size)
	var err error
	switch t.means, err = strconv.Unquote(t.Text); {
	case opener != '"':
		s.errorf(t.Span, "text goes in straight double quotes").WithHint("write %.60q", rest[size:n])
	case !utf8.ValidString(t.Text):
		s.errorf(t.Span, "this text is not UTF-8").WithHint(`save the file as UTF-8, or write the byte as \xNN`)
	case err != nil:
		s.errorf(t.Span, "this text has an unknown escape").WithHint(`escapes are as in Go: \\ \" \n \t \u00e9 \xff`)
	}
}

func (s *scanner) scanSign(t *token, rest string) {
	t.kind = sign
	for _, candidate := range signs {
		if !strings.HasPrefix(rest, candidate.spelt) {
			continue
		}
		t.Span, t.means = s.take(len(candidate.spelt)), candidate.spelt
		if candidate.hint != "" {
			t.means = candidate.means
			s.errorf(t.Span, `rules have no "%s"`, t.Text).WithHint("%s", candidate.hint)
		}
		return
	}
	r, size := utf8.DecodeRuneInString(rest)
	t.Span = s.take(size)
	t.means = t.Text
	if !strings.ContainsRune("(){},.:=<>+-*/%", r) {
		t.kind = junk
		e := s.errorf(t.Span, "unexpected character %q", t.Text)
		if r == '$' || r == '?' {
			e.WithHint("a variable is a bare name")
		}
	}
}
