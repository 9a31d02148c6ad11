// Package version says which build of Tarski this is. It imports nothing else of Tarski.
package version

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/mod/module"
)

const modulePath = "github.com/tarski/tarski"

// release and commit are set by the linker, in scripts/release and the Dockerfile.
var release, commit string

// Build is one build of Tarski.
type Build struct {
	// Version is a module version such as v1.2.0, or "devel".
	Version string `json:"version"`
	// Commit is empty if the build does not record it, as after `go install` of a tag.
	Commit string `json:"commit,omitempty"`
}

// Current is this program's. In a program that imports Tarski it is that of the library.
var Current = sync.OnceValue(func() Build {
	info, _ := debug.ReadBuildInfo()
	b := Of(cmp.Or(info, &debug.BuildInfo{}))
	return Build{cmp.Or(release, b.Version), cmp.Or(commit, b.Commit)}
})

// Identity differs between any two builds that may have different code. Where the version does not
// name the source, it has the size and time of the program's file, or failing that is unlike any other.
func (b Build) Identity(executable func() (string, error)) string {
	if b.Version != "devel" && !strings.HasSuffix(b.Version, "dirty") {
		return b.Version + " " + b.Commit
	}
	path, _ := executable() // with none, there is no file
	file, err := os.Stat(path)
	if err != nil {
		return rand.Text()
	}
	return fmt.Sprint(b.Version, " ", file.Size(), " ", file.ModTime().UnixNano())
}

// Of reads what the Go toolchain recorded in a program.
func Of(info *debug.BuildInfo) (b Build) {
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == modulePath {
			b.Version = cmp.Or(m.Replace, m).Version
		}
	}
	if b.Version == "" || b.Version == "(devel)" {
		b.Version = "devel"
	}
	b.Commit, _ = module.PseudoVersionRev(b.Version) // a tag has none
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" && info.Main.Path == modulePath {
			b.Commit = setting.Value
		}
	}
	return b
}
