package tarski_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tarski/tarski"

// layers is the order in docs/architecture.md. A package may import its own layer and later ones.
var layers = []string{
	"scripts", "e2e", "cmd", "cli", "internal/command", "examples", "tarskitest", "internal/sim", "", "internal/surface", "internal/node", "internal/telemetry", "internal/cluster", "internal/fixture", "internal/history",
	"internal/chunk", "internal/seal", "internal/journal", "internal/workflow", "internal/lineage", "internal/queue", "internal/record", "internal/app",
	"internal/capability", "internal/effect", "internal/rules", "internal/schema", "internal/classify", "internal/value", "internal/private", "internal/headroom", "internal/progress", "internal/version", "internal/diag",
}

// apart lists imports that the order allows and the design does not.
var apart = map[string][]string{
	"internal/journal": {"internal/lineage", "internal/record", "internal/app", "internal/effect", "internal/rules"},
}

// pure packages decide, so they must not be able to reach the world.
var (
	pure  = []string{"internal/workflow", "internal/lineage", "internal/queue", "internal/rules", "internal/record", "internal/effect", "internal/classify"}
	world = []string{"os", "net", "net/http", "syscall", "database/sql"}
)

func layerOf(pkg string) (int, bool) {
	path := strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/")
	i := slices.IndexFunc(layers, func(layer string) bool { return path == layer || layer != "" && strings.HasPrefix(path, layer+"/") })
	return i, i >= 0
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...").Output()
	must(t, err)
	checked := 0
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasSuffix(fields[0], "test") || strings.HasPrefix(fields[0], module+"/examples/") {
			continue // support for tests, and programs that users would write
		}
		pkg := fields[0]
		from, placed := layerOf(pkg)
		if !placed {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, imported := range fields[1:] {
			checked++
			if slices.Contains(pure, layers[from]) && slices.Contains(world, imported) {
				t.Errorf("%s is pure and imports %s", pkg, imported)
			}
			if to, ok := layerOf(imported); ok && strings.HasPrefix(imported, module) && (to < from || slices.Contains(apart[layers[from]], layers[to])) {
				t.Errorf("%s may not import %s", pkg, imported)
			}
		}
	}
	if checked == 0 {
		t.Fatal("no imports were listed")
	}
}
