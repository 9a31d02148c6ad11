package command

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteApp makes an app in a new folder under parent.
func WriteApp(parent, manifest, rules string) (string, error) {
	folder, err := os.MkdirTemp(parent, "tarski-")
	if err != nil {
		return "", err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(folder, "tarski.toml"), []byte(manifest), 0o600),
		os.Mkdir(filepath.Join(folder, "ontology"), 0o700),
		os.WriteFile(filepath.Join(folder, "ontology", "rules.dh"), []byte(rules), 0o600),
	); err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, nil
}
