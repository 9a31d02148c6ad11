package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/app/keys"
	"github.com/tarski/tarski/internal/diag"
)

// schemas is by the manifest's file name.
var schemas = map[string]func() *jsonschema.Schema{"tarski.toml": keys.App, "plugin.toml": keys.Plugin}

func schemaCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use: "schema [app|plugin]", Short: "Print the JSON Schema of tarski.toml, or of plugin.toml", Args: takes(0, 1),
		Long: "Print a manifest's JSON Schema, for editors. To refresh an app's copy after an upgrade:\n\n  tarski schema > tarski.schema.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			which := append(args, "app")[0]
			schema := schemas[map[string]string{"app": "tarski.toml", "plugin": "plugin.toml"}[which]]
			if schema == nil {
				return usage(cmd, "there is a schema for app and one for plugin, and none for %.40q", which)
			}
			text := keys.JSON(schema())
			if e.json {
				return e.printJSON(json.RawMessage(text))
			}
			_, err := e.out.Write(text)
			return err
		},
	}
}

// linkSchemas has editors find a schema for each manifest of a template that was just written to dir.
func linkSchemas(template, dir string) error {
	files, err := examples.App(template)
	if err != nil {
		return err
	}
	err = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		schema := schemas[path.Base(name)]
		if err != nil || schema == nil {
			return err
		}
		file := strings.TrimSuffix(path.Base(name), ".toml") + ".schema.json"
		if _, err := os.Lstat(filepath.Join(dir, file)); errors.Is(err, fs.ErrNotExist) {
			if err := os.WriteFile(filepath.Join(dir, file), keys.JSON(schema()), 0o666); err != nil {
				return err
			}
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		directive := "#:schema ./" + strings.Repeat("../", strings.Count(name, "/")) + file
		return os.WriteFile(filepath.Join(dir, name), bytes.Join([][]byte{[]byte(directive), text}, []byte("\n")), 0o666)
	})
	if err != nil {
		return diag.New("init.unwritable", "%w", err).WithClass(diag.Failed)
	}
	return nil
}
