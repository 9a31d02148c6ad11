package manifest

import (
	"regexp"
	"strings"
)

// Glob returns what matches any of the globs, in which * stands for any text.
func Glob(globs ...string) (*regexp.Regexp, error) {
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, `.*`)
	}
	return regexp.Compile(`(?s)^(?:` + strings.Join(patterns, "|") + `)$`)
}
