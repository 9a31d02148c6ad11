package app

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/schema"
)

// Files is an app's text, by slash path within its folder. An App is made from nothing else.
type Files map[string][]byte

const (
	manifestFile = "tarski.toml"
	pluginFile   = "plugin.toml"
	ruleSuffix   = ".dh"

	maxManifestBytes = 1 << 20
	maxAppBytes      = 16 << 20
	maxEntries       = 10_000
	maxFolderDepth   = 16
)

// folders says which files belong to an app, beside its manifest and plugins. No suffix is any.
var folders = []struct{ name, suffix string }{{"ontology", ruleSuffix}, {"mappings", ".star"}, {scriptsFolder, ".star"}, {"schemas", ".json"}, {"prompts", ""}}

// belongs reports whether a file, by its path in a plugin's folder, is part of the plugin.
// Plugins are small, so their rules, scripts and schemas may be anywhere in it.
func belongs(name string) bool {
	for _, f := range folders {
		if f.suffix == "" && strings.HasPrefix(name, f.name+"/") || f.suffix != "" && hasSuffix(name, f.suffix) {
			return !strings.HasPrefix(name, "fixtures/")
		}
	}
	return name == pluginFile
}

// Read reads the app in a folder. The result is the same however an editor saved the files.
func Read(dir string) (Files, error) {
	r := folderReader{dir: dir, files: Files{}}
	err := r.file(manifestFile, maxManifestBytes)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, diag.New("app.missing", "there is no %s in %s", manifestFile, dir).
			WithHint("run `tarski init DIR` to make an app, or name its folder with --app")
	}
	for _, f := range folders {
		if _, absent := os.Lstat(r.path(f.name)); err == nil && !errors.Is(absent, fs.ErrNotExist) {
			err = r.folder(f.name, func(name string) bool { return f.suffix == "" || hasSuffix(name, f.suffix) })
		}
	}
	if err == nil {
		err = r.manifested()
	}
	if err == nil {
		return r.files, nil
	}
	if _, coded := errors.AsType[*diag.Error](err); coded {
		return nil, err
	}
	return nil, diag.New("app.unreadable", "%w", err)
}

type folderReader struct {
	dir            string
	files          Files
	bytes, entries int
}

func (r *folderReader) path(name string) string {
	return filepath.Join(r.dir, filepath.FromSlash(name))
}

// manifested reads the files and plugins that the manifest names. What is wrong with it is for Load to report.
func (r *folderReader) manifested() error {
	file, _ := manifest.Parse(r.files.source(manifestFile))
	if file == nil {
		return nil
	}
	if _, err := r.named(file, ""); err != nil {
		return err
	}
	for _, item := range file.Root.Get("plugins").Items() {
		dir := pluginFolder(item)
		if _, absent := os.Stat(r.path(path.Join(dir, pluginFile))); dir == "" || absent != nil {
			continue
		}
		var names []string
		err := r.folder(dir, func(name string) bool {
			names = append(names, name)
			return belongs(strings.TrimPrefix(name, dir+"/"))
		})
		plugin, _ := manifest.Parse(r.files.source(path.Join(dir, pluginFile)))
		more, unread := r.named(plugin, dir+"/")
		if err = cmp.Or(err, unread, r.confine(dir, append(names, more...))); err != nil {
			return err
		}
	}
	return nil
}

// named reads the prompts and schemas that a manifest names, and the files that those schemas refer
// to, wherever they are under a prefix. It returns their names. One that is absent is for Load to report.
func (r *folderReader) named(file *manifest.File, prefix string) (names []string, err error) {
	if file == nil {
		return nil, nil
	}
	read := func(name string) []byte {
		if _, known := r.files[name]; !known && err == nil && strings.HasPrefix(name, prefix) {
			if info, absent := os.Stat(r.path(name)); absent == nil && !info.IsDir() {
				names, err = append(names, name), r.file(name, maxAppBytes)
			}
		}
		return r.files[name]
	}
	for _, entry := range append(file.Root.Get("capabilities").Get("intents").Entries(), file.Root.Get("tools").Entries()...) {
		read(entry.Get("prompt").Path())
		read(entry.Get("system").Path())
		for _, key := range []string{"schema", "receipt_schema"} {
			if name := entry.Get(key).Path(); bytes.Contains(read(name), []byte("$ref")) {
				schema.Gather(name, read)
			}
		}
	}
	return names, err
}

// confine refuses a link out of a plugin, by which someone else's folder could bring any file on
// this machine into the stored program, or into a prompt.
func (r *folderReader) confine(dir string, names []string) error {
	root, err := os.OpenRoot(r.path(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if _, err := root.Stat(strings.TrimPrefix(name, dir+"/")); err != nil && r.files[name] != nil {
			return diag.New(codeOutside, "this is a link that leaves the plugin's folder").At(diag.Pos{File: name}).WithHint("copy the file into %s", dir)
		}
	}
	return nil
}

// folder follows links, which fs.WalkDir would pass over, rules and all.
func (r *folderReader) folder(name string, wanted func(name string) bool) error {
	entries, err := os.ReadDir(r.path(name))
	if err != nil {
		return err
	}
	if r.entries += len(entries); r.entries > maxEntries || strings.Count(name, "/") > maxFolderDepth {
		return tooLarge(name, "an app's folders may hold %d entries, nested %d deep", maxEntries, maxFolderDepth)
	}
	for _, entry := range entries {
		if strings.ContainsAny(entry.Name()[:1], ".#~") || strings.HasSuffix(entry.Name(), "~") {
			continue
		}
		child := path.Join(name, entry.Name())
		if info, broken := os.Stat(r.path(child)); broken == nil && info.IsDir() {
			err = r.folder(child, wanted)
		} else if wanted(child) {
			err = r.file(child, maxAppBytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *folderReader) file(name string, limit int) error {
	info, err := os.Stat(r.path(name))
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", r.path(name))
	}
	f, err := os.Open(r.path(name))
	if err != nil {
		return err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(diag.Text(f), int64(limit)+1))
	if err != nil {
		return err
	}
	if r.bytes += len(text); r.bytes > limit {
		return tooLarge(name, "a manifest may have %d MiB, and a whole app %d MiB", maxManifestBytes>>20, maxAppBytes>>20)
	}
	r.files[name] = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return nil
}

func tooLarge(name, format string, args ...any) error {
	return diag.New("app.too_large", format, args...).At(diag.Pos{File: name})
}

func hasSuffix(name, suffix string) bool { return strings.EqualFold(path.Ext(name), suffix) }

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f Files) source(name string) diag.Source { return diag.Source{Name: name, Text: string(f[name])} }

// digest is stored with every activation, so its form never changes.
func (f Files) digest() string {
	h := sha256.New()
	for _, name := range f.names() {
		fmt.Fprintf(h, "%d %s %d\n%s", len(name), name, len(f[name]), f[name])
	}
	return hex.EncodeToString(h.Sum(nil))
}
