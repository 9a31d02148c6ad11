//go:build unix

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	// A block of commands, and the block of their output if one follows at once.
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// A comment that gives a command's exit status.
	statusComment = regexp.MustCompile(`(?m)^(.*\S) +# exits with (\d).*$`)
)

const endOfBlock = "--- end of block ---"

// runPage runs a page's chosen blocks in one shell, and compares their output with the page's.
func runPage(t *testing.T, path string, chosen func(commands string) bool) {
	page, err := os.ReadFile(path)
	must(t, err)
	var script strings.Builder
	var shown []string
	for _, block := range shellBlock.FindAllStringSubmatch(string(page), -1) {
		if chosen(block[1]) {
			script.WriteString(statusComment.ReplaceAllString(block[1], `status=0; $1 || status=$$?; [ $$status = $2 ]`))
			script.WriteString("echo " + endOfBlock + "\n")
			shown = append(shown, block[2])
		}
	}
	if len(shown) == 0 {
		t.Fatalf("%s has no commands", path)
	}
	a := emptyFolder(t)
	_, address := a.standIn()
	outputs := strings.Split(a.shell(address, script.String()).exits(fine).output(), endOfBlock)
	for i, want := range shown {
		if !excerptPattern(want).MatchString(outputs[i]) {
			t.Errorf("%s shows:\n%s\nbut the commands print:\n%s", path, want, outputs[i])
		}
	}
}

// excerptPattern matches output that has these lines in order, whatever their spacing. A "…" stands for any text.
func excerptPattern(excerpt string) *regexp.Regexp {
	var lines []string
	for line := range strings.Lines(excerpt) {
		words := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
		lines = append(lines, strings.ReplaceAll(words, "…", ".*"))
	}
	return regexp.MustCompile(strings.Join(lines, "(?s:.*)"))
}

func TestTheTutorialRunsAsWritten(t *testing.T) {
	t.Parallel()
	runPage(t, "../docs/tutorial.md", func(string) bool { return true })
}

func TestTheReadmeRunsAsWritten(t *testing.T) {
	t.Parallel()
	runPage(t, "../README.md", func(commands string) bool { return strings.HasPrefix(commands, "tarski") })
}
