package version_test

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/tarski/tarski/internal/version"
)

func TestEachWayToBuildNamesTarskisOwnVersion(t *testing.T) {
	at := func(v string) debug.Module { return debug.Module{Path: "github.com/tarski/tarski", Version: v} }
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: "c0ffee"}}
	shop := debug.Module{Path: "example.com/shop", Version: "v9.0.0"}
	replaced := at("v1.2.0")
	replaced.Replace = &debug.Module{Path: "../tarski"}
	for name, c := range map[string]struct {
		info debug.BuildInfo
		want version.Build
	}{
		"a tag":      {debug.BuildInfo{Main: at("v1.2.0")}, version.Build{Version: "v1.2.0"}},
		"a commit":   {debug.BuildInfo{Main: at("v0.0.0-20260102030405-0123456789ab")}, version.Build{Version: "v0.0.0-20260102030405-0123456789ab", Commit: "0123456789ab"}},
		"a checkout": {debug.BuildInfo{Main: at("(devel)"), Settings: checkout}, version.Build{Version: "devel", Commit: "c0ffee"}},
		"a library":  {debug.BuildInfo{Main: shop, Deps: []*debug.Module{new(at("v1.2.0"))}, Settings: checkout}, version.Build{Version: "v1.2.0"}},
		"replaced":   {debug.BuildInfo{Main: shop, Deps: []*debug.Module{&replaced}}, version.Build{Version: "devel"}},
	} {
		if got := version.Of(&c.info); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyBuildsOfOneKnownSourceShareAnIdentity(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tarski")
	executable := func() (string, error) { return filepath.Abs(path) }
	for name, shared := range map[string]bool{"v1.2.0": true, "v1.2.0+dirty": false, "devel": false} {
		build := func(code string) string {
			if err := os.WriteFile(path, []byte(code), 0o600); err != nil {
				t.Fatal(err)
			}
			return version.Build{Version: name}.Identity(executable)
		}
		first := build("one")
		if again := (version.Build{Version: name}).Identity(executable); again != first || (build("another") == first) != shared {
			t.Errorf("%s: %q, and then %q", name, first, again)
		}
	}
}
