package syntax

import (
	"slices"

	"github.com/tarski/tarski/internal/diag"
)

// The limits of a source.
const (
	// MaxFile is in bytes.
	MaxFile = 16 << 20
	// MaxColumns is for one relation.
	MaxColumns = 64
	// MaxConditions is for one statement, those in aggregates included.
	MaxConditions = 128
	// MaxTokens is for one statement.
	MaxTokens = 10_000
	// MaxNesting counts brackets, calls and signs inside each other.
	MaxNesting = 64
	// MaxAggregateNesting counts aggregates inside each other.
	MaxAggregateNesting = 4
	// MaxName is in bytes.
	MaxName = 200
)

// Parse reads a rule file. It goes on after an error, so the File has every statement that could
// be read and the List every problem.
func Parse(src diag.Source) (*File, diag.List) {
	p := &parser{scanner: newScanner(src), file: &File{}}
	if len(src.Text) > MaxFile {
		return p.file, diag.List{diag.New("rules.limit", "the file is larger than %d MiB", MaxFile>>20).
			At(diag.Pos{File: src.Name}).WithHint("bring bulk data in as observations")}
	}
	for p.peek(0).kind != endOfFile && len(p.errs) <= MaxErrors {
		if !p.attempt(p.statement) {
			p.skipStatement()
		}
	}
	return p.file, p.errs
}

type parser struct {
	scanner
	file  *File
	ahead []token
	// last is the token most recently consumed.
	last token
	progress
}

// progress is the parser's state within one statement.
type progress struct {
	tokens, conditions, nesting, aggregates int
	// inOperand is true between an aggregate's name and its colon.
	inOperand bool
}

// abandon is the panic that gives up on a statement whose error has been reported.
type abandon struct{}

func (p *parser) attempt(parse func()) (ok bool) {
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
	}()
	p.progress = progress{}
	parse()
	return true
}

func (p *parser) peek(n int) token {
	for len(p.ahead) <= n {
		p.ahead = append(p.ahead, p.scan())
	}
	return p.ahead[n]
}

func (p *parser) drop() token {
	p.last = p.peek(0)
	p.ahead = slices.Delete(p.ahead, 0, 1)
	return p.last
}

func (p *parser) next() token {
	p.count(&p.tokens, MaxTokens, "words and signs in one statement")
	return p.drop()
}

func (p *parser) count(n *int, limit int, what string) {
	if *n++; *n > limit {
		Report(&p.errs, p.peek(0).Errorf("rules.limit", "more than %d %s", limit, what)).WithHint("split it into several relations")
		panic(abandon{})
	}
}

func (p *parser) accept(s string) bool {
	if !p.peek(0).is(s) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(s, hint string) {
	if !p.accept(s) {
		p.unexpected(`"`+s+`"`, hint)
	}
}

// unexpected abandons the statement at the next token.
func (p *parser) unexpected(want, hint string) {
	t := p.peek(0)
	at := t.Span
	if p.atBoundary() {
		at = p.afterLast()
	}
	if t.kind != junk {
		p.errorf(at, "expected %s, found %s", want, t.describe()).WithHint("%s", hint)
	}
	panic(abandon{})
}

// afterLast is the place where something is missing.
func (p *parser) afterLast() Span {
	at := p.last.Span
	at.Pos.Col += len([]rune(at.Text))
	return at
}

// since returns the span from a token to the last one consumed.
func (p *parser) since(from token) Span {
	span := from.Span
	span.Text = p.text[from.start : p.last.start+len(p.last.Text)]
	return span
}

var keywords = []string{"relation", "rule", "invariant"}

func isKeyword(s string) bool { return slices.Contains(keywords, s) }

// atBoundary reports whether a statement or the end of the file is next. Keywords are good names
// for columns and variables, but no such name is followed by another.
func (p *parser) atBoundary() bool {
	t := p.peek(0)
	return t.kind == endOfFile || t.kind == word && isKeyword(t.means) && p.peek(1).kind == word
}

func (p *parser) skipStatement() {
	for !p.atBoundary() {
		if p.drop().is(".") && p.peek(0).first {
			return
		}
	}
}
