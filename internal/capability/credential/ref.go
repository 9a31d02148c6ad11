// Package credential owns secrets: where a reference points, what is there now, and how to take its
// echoes out of an answer. No error, stamp or formatted value from this package holds a secret.
package credential

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// Ref names an environment variable or a file. The zero Ref names nothing.
type Ref struct {
	file      bool
	perTenant bool
	// The name is prefix, the tenant if perTenant, then suffix.
	prefix, suffix string
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	tenantName   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.@-]*[A-Za-z0-9])?$`)
)

// ParseRef reads NAME or file:PATH, with at most one ${tenant}. Its errors do not quote the text,
// which may be a secret pasted in the wrong place.
func ParseRef(text string) (Ref, error) {
	var r Ref
	text, r.file = strings.CutPrefix(text, "file:")
	if r.file && text != "" {
		text = filepath.Clean(text)
	}
	r.prefix, r.suffix, r.perTenant = strings.Cut(text, "${tenant}")
	switch fixed := r.prefix + r.suffix; {
	case strings.Contains(fixed, "$"):
		return Ref{}, errors.New("the only placeholder allowed here is one ${tenant}")
	case fixed == "":
		return Ref{}, errors.New("it needs a name of its own, such as PAYMENTS_TOKEN_${tenant} or file:secrets/${tenant}")
	case !r.file && !variableName.MatchString(fixed):
		return Ref{}, errors.New("it must be the name of an environment variable, or file:PATH, and not the secret itself")
	}
	return r, nil
}

// name is the variable or path for a tenant. The tenant goes in unchanged, so that no two share one.
func (r Ref) name(tenant string) (string, error) {
	if !r.perTenant {
		return r.prefix, nil
	}
	if !tenantName.MatchString(tenant) {
		return "", fmt.Errorf("the tenant %q cannot name a credential: use letters and digits, with _ . @ or - between them", tenant)
	}
	// Where names ignore case, ACME would reach acme's secret. With no prefix, GITHUB would reach GITHUB_TOKEN.
	ignoresCase := runtime.GOOS == "windows" || runtime.GOOS == "darwin" && r.file
	if (ignoresCase || !r.file && r.prefix == "") && tenant != strings.ToLower(tenant) {
		return "", fmt.Errorf("the tenant %q must be in lower case to name this credential", tenant)
	}
	return r.prefix + tenant + r.suffix, nil
}

// outranks reports whether r has a better claim to a name than other has. KEY_${tenant}_ADMIN
// outranks KEY_${tenant} for KEY_acme_ADMIN, which a tenant called acme_ADMIN must not reach.
func (r Ref) outranks(other Ref, name string) bool {
	if r == other || r.file != other.file || !other.perTenant {
		return false
	}
	if !r.perTenant {
		return r.prefix == name
	}
	rest, starts := strings.CutPrefix(name, r.prefix)
	tenant, ends := strings.CutSuffix(rest, r.suffix)
	return starts && ends && tenantName.MatchString(tenant) && len(r.prefix+r.suffix) >= len(other.prefix+other.suffix)
}
