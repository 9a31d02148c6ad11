package app

import (
	"path"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
)

const (
	pluginsFolder = "plugins/"
	codeOutside   = "app.path.outside"
)

// pluginFolder returns the folder that an item of plugins names, or "". A bare name is under plugins/.
func pluginFolder(item *manifest.Key) string {
	dir := item.Path()
	if dir != "" && !strings.ContainsAny(item.Text(), `/\`) {
		return pluginsFolder + dir
	}
	return dir
}

// pluginOf returns the folder of the plugin that a file is part of, or "".
func (l *loader) pluginOf(name string) string {
	for _, dir := range l.plugins {
		if strings.HasPrefix(name, dir+"/") {
			return dir
		}
	}
	return ""
}

// parseManifests parses the app's manifest and those of its plugins, and gathers their bindings.
// If one is not TOML it keeps none, since all that refers to that one would seem wrong too.
func (l *loader) parseManifests() {
	l.bound = map[string]*manifest.Key{}
	root := l.parseManifest(manifestFile)
	if root == nil {
		return
	}
	for _, item := range root.Get("plugins").Items() {
		dir := pluginFolder(item)
		switch _, found := l.Files[path.Join(dir, pluginFile)]; {
		case dir == "":
		case slices.Contains(l.plugins, dir):
			item.Invalid("%s is listed twice", dir)
		case !found:
			item.Errorf("plugin.missing", "there is no %s", path.Join(dir, pluginFile)).
				WithHint("name a folder under %s, or give its path from the app's folder", pluginsFolder)
		default:
			l.plugins = append(l.plugins, dir)
			if plugin := l.parseManifest(path.Join(dir, pluginFile)); plugin != nil {
				readPlugin(plugin)
			}
		}
	}
	if len(l.manifests) <= len(l.plugins) {
		l.manifests = nil
	}
}

func (l *loader) parseManifest(name string) *manifest.Key {
	file, err := manifest.Parse(l.Files.source(name))
	if err != nil {
		l.fail(err)
		return nil
	}
	l.manifests = append(l.manifests, file)
	for _, entry := range file.Root.Get("capabilities").Get("intents").Entries() {
		if first := l.bound[entry.Name]; first != nil {
			entry.Errorf("plugin.binding.clash", "%s is already bound at %s:%d", entry.Name, first.Pos().File, first.Pos().Line).
				WithHint("an intent has one binding; remove or rename one of them")
			continue
		}
		l.bindings, l.bound[entry.Name] = append(l.bindings, entry), entry
	}
	return file.Root
}

// readPlugin keeps with the app every decision on where requests may go, and on what comes in.
func readPlugin(plugin *manifest.Key) {
	for _, label := range []string{"name", "version", "description"} {
		plugin.Get(label).Text()
	}
	for _, name := range []string{
		"app_id", "plugins", "resources", "work_queues", "tenants", "schedules", "webhooks", "principals", "tools",
		"capabilities.http_clients", "capabilities.models",
	} {
		if key := plugin.Find(name); key.Name == path.Ext("." + name)[1:] {
			key.Refuse("plugin.key.forbidden", "a plugin may not declare this").WithHint("it belongs in %s", manifestFile)
		}
	}
}
