package examples_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/fixture"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func TestEveryExampleLoadsCleanlyAndHasAGuideOrSuitsTheStandIn(t *testing.T) {
	for _, name := range examples.Names() {
		t.Run(name, func(t *testing.T) {
			loaded, err := node.Location{App: name}.Load()
			must(t, err)
			if len(loaded.Warnings) > 0 {
				t.Error(loaded.Warnings)
			}
			for _, setting := range []string{`"http://` + examples.ProviderAddress + `"`, `"` + examples.Credential + `"`} {
				if !examples.HasGuide(name) && !strings.Contains(string(loaded.Files["tarski.toml"]), setting) {
					t.Errorf("tarski.toml does not have %s", setting)
				}
			}
			files, err := examples.App(name)
			must(t, err)
			if _, err := fs.Stat(files, examples.Sample); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestEveryExamplePassesItsFixtures(t *testing.T) {
	for _, name := range examples.Names() {
		loaded, err := node.Location{App: name}.Load()
		must(t, err)
		fixtures, err := fixture.Find(name, nil)
		must(t, err)
		for _, f := range fixtures {
			if result, err := f.Verify(lineage.Prepare(loaded), false); err != nil || !result.Passed {
				t.Errorf("%s, %s: %v %s", name, f.Name, err, result.Differences)
			}
		}
	}
}
