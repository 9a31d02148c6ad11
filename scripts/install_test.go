//go:build unix

// Package scripts_test installs Tarski in each way that users do.
package scripts_test

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/zip"

	"github.com/tarski/tarski/examples"
)

const (
	module  = "github.com/tarski/tarski"
	version = "v0.9.9"
)

var install = flag.Bool("install", false, "build the last commit as a release and by `go install`, which compiles every dependency again")

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// This is the quick part of what TestGoInstall shows.
func TestAModuleDownloadHasAllThatTheProgramNeeds(t *testing.T) {
	mod, err := modfile.Parse("go.mod", read(t, "../go.mod"), nil)
	if err != nil || len(mod.Replace)+len(mod.Exclude) > 0 {
		t.Errorf("`go install` refuses a go.mod with replace or exclude lines: %v", err)
	}
	root, _ := filepath.Abs("..")
	files, _ := zip.CheckDir(root)
	for _, invalid := range files.Invalid {
		if !strings.Contains(invalid.Path, "node_modules") {
			t.Errorf("a module cannot hold %v", invalid)
		}
	}
	embedded := run(t, root, nil, "go", "list", "-f", `{{range .EmbedFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, "./...")
	for name := range strings.SplitSeq(embedded, "\n") {
		if !slices.Contains(files.Valid, name) {
			t.Errorf("%q is embedded, and left out of the module", name)
		}
	}
}

// tagged is a clone of a checkout's last commit.
func tagged(t *testing.T, checkout string) string {
	t.Helper()
	if !*install {
		t.Skip("needs -install")
	}
	clone := t.TempDir()
	run(t, checkout, nil, "git", "clone", "--quiet", ".", clone)
	run(t, clone, nil, "git", "tag", "--force", version)
	return clone
}

func worksAnywhere(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	if said := run(t, dir, nil, binary, "version"); !strings.HasPrefix(said, "tarski "+version+"\n") {
		t.Errorf("its version is %s", said)
	}
	run(t, dir, nil, binary, "demo")
	for _, template := range examples.Names() {
		run(t, dir, nil, binary, "init", template, "--template", template)
		run(t, dir, nil, binary, "check", "--app", template)
		if _, err := os.Stat(filepath.Join("../examples", template, "fixtures")); err == nil {
			run(t, dir, nil, binary, "verify", "--app", template)
		}
	}
}

func TestAnArchiveWorksAndIsTheSameWhereverItIsBuilt(t *testing.T) {
	name := fmt.Sprintf("tarski_%s_%s_%s", version[1:], runtime.GOOS, runtime.GOARCH)
	var dist, commit string
	var archive []byte
	clone := ".."
	for _, umask := range []string{"022", "077"} {
		clone = tagged(t, clone) // so that both have one commit, whatever is committed meanwhile
		dist, commit = t.TempDir(), run(t, clone, nil, "git", "rev-parse", "HEAD")
		run(t, clone, []string{"DIST=" + dist}, "sh", "-c", "umask "+umask+"; scripts/release "+version+" "+runtime.GOOS+"/"+runtime.GOARCH)
		earlier := archive
		if archive = read(t, dist, name+".tar.gz"); earlier != nil && !bytes.Equal(earlier, archive) {
			t.Error("two builds differ")
		}
	}
	if sums := string(read(t, dist, "SHA256SUMS")); sums != fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name) {
		t.Errorf("the checksums are %s", sums)
	}
	run(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	for _, file := range []string{"README.md", "docs/install.md", "tarski.schema.json", "completions/_tarski"} {
		if len(read(t, dist, name, file)) == 0 {
			t.Errorf("%s is empty", file)
		}
	}
	binary := filepath.Join(dist, name, "tarski")
	if said := run(t, dist, nil, binary, "version"); !strings.Contains(said, commit) {
		t.Errorf("%s lacks %s", said, commit)
	}
	worksAnywhere(t, binary)
}

func TestGoInstall(t *testing.T) {
	clone, home := tagged(t, ".."), t.TempDir()
	// Git reaches only the clone, and dependencies come from those that are downloaded already.
	run(t, home, []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module, "GONOPROXY=" + module, "GOSUMDB=off", "GOPROXY=file://" + run(t, ".", nil, "go", "env", "GOMODCACHE") + "/cache/download",
		"GOMODCACHE=" + filepath.Join(home, "modules"), "GOBIN=" + home, "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
	}, "go", "install", module+"/cmd/tarski@"+version)
	worksAnywhere(t, filepath.Join(home, "tarski"))
}
