//go:build unix

package e2e

import (
	"strings"
	"testing"
)

func TestAFileThatIsSentFromDiskIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	a := emptyFolder(t)
	a.write("tarski.toml", "")
	lines := "\ufeff" + strings.Repeat(`{"kind":"k"}`+strings.Repeat(" ", 1<<20)+"\r\n", 9)
	a.write("good.jsonl", lines)
	a.write("bad.jsonl", lines+`{"kind":"effect.result"}`)
	a.run(badInput, "append", "bad.jsonl").says("bad.jsonl:10: observation.kind.reserved")
	a.run(fine, "append", "good.jsonl").says("appended 9 observations", "at head 10")
	a.write("blank.jsonl", "\ufeff"+strings.Repeat(" \r\n", 3<<20))
	a.run(fine, "append", "blank.jsonl").says("blank.jsonl: file.empty", "appended 0 observations")
	a.serve()
	a.run(badInput, "append", "bad.jsonl").says("bad.jsonl:10: observation.kind.reserved")
	a.run(fine, "append", "good.jsonl").says("appended 9 observations", "at head 19")
}
