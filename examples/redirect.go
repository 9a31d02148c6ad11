package examples

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

var (
	baseURL = regexp.MustCompile(`(?m)^base_url = "(.*)"`)
	network = regexp.MustCompile(`(?m)^(tls|ca_file|private_network) = .*\n`)
)

// Redirect points the copy of an example in dir at stand-ins on loopback. to has a URL for each
// base_url, and a missing one is an error, so that no real service is left within reach.
func Redirect(dir string, to map[string]string) error {
	path := filepath.Join(dir, "tarski.toml")
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	manifest = baseURL.ReplaceAllFunc(network.ReplaceAll(manifest, nil), func(line []byte) []byte {
		from := string(baseURL.FindSubmatch(line)[1])
		if to[from] == "" {
			err = fmt.Errorf("there is no stand-in for %s", from)
		}
		return fmt.Appendf(nil, "base_url = %q\ntls = \"allow_http\"\nprivate_network = [\"127.0.0.1/32\"]", to[from])
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, manifest, 0o600)
}
