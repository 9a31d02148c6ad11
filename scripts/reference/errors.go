package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// documented is one code in a page's "| code | meaning |" table, which is the one place where its meaning is written.
type documented struct{ code, meaning, page string }

var (
	codeTable    = regexp.MustCompile(`(?m)^\| code \| meaning \|\n.*\n((?:\|.*\n)+)`)
	codeSpan     = regexp.MustCompile("`([^`]+)`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
)

func documentedCodes(root string) (codes []documented, err error) {
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, name := range pages {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for _, table := range codeTable.FindAllStringSubmatch(string(text), -1) {
			for row := range strings.Lines(table[1]) {
				names, meaning, _ := strings.Cut(strings.Trim(row, "| \n"), " | ")
				for _, code := range codeSpan.FindAllStringSubmatch(names, -1) {
					codes = append(codes, documented{code[1], meaning, filepath.Base(name)})
				}
			}
		}
	}
	slices.SortStableFunc(codes, func(a, b documented) int { return cmp.Compare(a.code, b.code) })
	return codes, err
}

func errorsPage(codes []documented) string {
	p := newPage("Error codes", "Every code that an error, a warning, a hold or an effect can have. Codes are stable and messages are not, so act on the code. "+
		"A Go tool's own errors, and those that an MCP server gives, may have others.")
	var rows [][]string
	for _, c := range codes {
		meaning := markdownLink.ReplaceAllStringFunc(strings.ReplaceAll(c.meaning, `\|`, "|"), func(link string) string {
			switch target := link[2:]; {
			case strings.Contains(target, "://"):
				return link
			case target[0] == '#':
				return "](../" + c.page + target
			default:
				return "](../" + target
			}
		})
		rows = append(rows, []string{quoted(c.code), meaning, "[" + strings.TrimSuffix(c.page, ".md") + "](../" + c.page + ")"})
	}
	p.table([]string{"code", "meaning", "see"}, rows)
	return p.String()
}
