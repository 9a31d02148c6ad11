package app

import (
	"maps"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/schema"
)

// readSchema returns the schema that a key names, or nil.
func (l *loader) readSchema(key *manifest.Key) *schema.Schema {
	name := key.Path()
	if name == "" {
		return nil
	}
	compiled, err := schema.Compile(name, l.referable(name))
	if err != nil {
		key.Report(diag.From(err))
	}
	return compiled
}

// referable returns the files that a schema may refer to. A plugin's has only the plugin's own.
func (l *loader) referable(name string) Files {
	files := maps.Clone(l.Files)
	if plugin := l.pluginOf(name); plugin != "" {
		maps.DeleteFunc(files, func(other string, _ []byte) bool { return l.pluginOf(other) != plugin })
	}
	return files
}
