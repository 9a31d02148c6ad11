// Package overlay builds a test binary from sources with small patches laid over them. It changes
// no file, and knows nothing of what the binary does.
package overlay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Patch replaces the one place in a file that has Old. With no Old, New is added at the end of
// the file, which need not exist.
type Patch struct{ File, Old, New string }

// ErrRuntime says that this Go, or this system, cannot have the deterministic runtime.
var ErrRuntime = errors.New("Go's runtime cannot be made deterministic here") //nolint:staticcheck // Go is a name

// Build makes the tests of the package in the current folder into a binary in dir, and returns its
// path. The binary has the patches, and the deterministic runtime.
func Build(ctx context.Context, dir string, patches []Patch) (string, error) {
	runtime, err := compileRuntime(ctx, filepath.Join(dir, "go"))
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrRuntime, err)
	}
	list, err := lay(dir, patches)
	if err != nil {
		return "", err
	}
	archives, err := run(exec.CommandContext(ctx, "go", "list", "-export", "-race=false", "-f", archiveLine, "-overlay", list, "-deps", "-test", "."))
	if err != nil {
		return "", err
	}
	// The test's main is listed last, and of two lines for a package the later one counts.
	_, main, _ := strings.Cut(archives[strings.LastIndex(archives, "packagefile"):], "=")
	config, binary := filepath.Join(dir, "importcfg"), filepath.Join(dir, "patched.exe")
	if err := os.WriteFile(config, []byte(variant.ReplaceAllString(archives, "=")+"\n"+runtime), 0o600); err != nil {
		return "", err
	}
	_, err = run(exec.CommandContext(ctx, "go", "tool", "link", "-w", "-X=testing.testBinary=1", "-importcfg", config, "-o", binary, main))
	if err == nil {
		_, err = run(exec.CommandContext(ctx, binary, "-test.list=^$"))
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrRuntime, err)
	}
	return binary, nil
}

// archiveLine has go list name a compiled package as the linker reads it.
const archiveLine = `{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}`

// variant follows the name of a package as it is compiled for a test.
var variant = regexp.MustCompile(` \[\S+\]=`)

func run(command *exec.Cmd) (string, error) {
	var said strings.Builder
	command.Stderr = &said
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", filepath.Base(command.Path), command.Args[1], err, &said)
	}
	return strings.TrimSpace(string(out)), nil
}

// lay writes the patched files into dir, and returns the path of their list for go's -overlay.
func lay(dir string, patches []Patch) (string, error) {
	sources, err := apply(patches)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[file], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	listing, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // it has only text
	list := filepath.Join(dir, "overlay.json")
	return list, os.WriteFile(list, listing, 0o600)
}

// apply returns the new text of each file, by absolute path.
func apply(patches []Patch) (map[string]string, error) {
	sources := map[string]string{}
	for _, p := range patches {
		file, err := filepath.Abs(p.File)
		if err != nil {
			return nil, err
		}
		source, read := sources[file]
		if !read {
			text, err := os.ReadFile(file)
			if err != nil && !os.IsNotExist(err) {
				return nil, err
			}
			source = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		switch places := strings.Count(source, p.Old); {
		case p.Old == "":
			sources[file] = source + p.New
		case places == 1:
			sources[file] = strings.Replace(source, p.Old, p.New, 1)
		default:
			return nil, fmt.Errorf("%s: a patch no longer applies: %d places have %q", file, places, p.Old)
		}
	}
	return sources, nil
}
