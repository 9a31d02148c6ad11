package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInitPointsEachManifestAtItsSchema(t *testing.T) {
	s, dir := newShop(t), t.TempDir()
	s.want(t, 0, "", "init", dir, "--template", "refund-agent")
	s.want(t, 0, "", "check", "--app", dir)
	for manifest, which := range map[string]string{"tarski.toml": "app", "plugins/stripe/plugin.toml": "plugin"} {
		text, err := os.ReadFile(filepath.Join(dir, manifest))
		first, _, _ := strings.Cut(string(text), "\n")
		link, linked := strings.CutPrefix(first, "#:schema ")
		if err != nil || !linked {
			t.Fatalf("%s starts with %q: %v", manifest, first, err)
		}
		if schema, err := os.ReadFile(filepath.Join(dir, filepath.Dir(manifest), link)); string(schema) != s.want(t, 0, "", "schema", which) {
			t.Errorf("%s is not the %s schema: %v", link, which, err)
		}
	}
	if line := s.want(t, 0, "", "schema", "--json"); strings.Count(line, "\n") != 1 {
		t.Error("with --json the schema is not one line")
	}
	s.want(t, 2, "", "schema", "rules")
}

func TestInitKeepsASchemaThatIsThere(t *testing.T) {
	mine := filepath.Join(t.TempDir(), "tarski.schema.json")
	must(t, os.WriteFile(mine, []byte("mine"), 0o600))
	newShop(t).want(t, 0, "", "init", filepath.Dir(mine))
	if text, _ := os.ReadFile(mine); string(text) != "mine" {
		t.Errorf("it now has %.40q", text)
	}
}
