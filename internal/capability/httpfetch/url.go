package httpfetch

import (
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
)

func unreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

func appendPercent(b []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(b, '%', hex[c>>4], hex[c&15])
}

// appendComponent escapes a value for a path, query or form. url.PathEscape would leave marks such
// as : and + that some servers give a meaning.
func appendComponent(b []byte, s string) []byte {
	for _, c := range []byte(s) {
		if unreserved(c) {
			b = append(b, c)
		} else {
			b = appendPercent(b, c)
		}
	}
	return b
}

// escapeStrays escapes what cannot stand in a path or query, and leaves its structure and escapes alone.
func escapeStrays(s string) string {
	var b []byte
	for i, c := range []byte(s) {
		escape := c == '%' && i+2 < len(s) && strings.Trim(s[i+1:i+3], "0123456789abcdefABCDEF") == ""
		switch stray := !escape && !unreserved(c) && strings.IndexByte("/?!$&'()*+,;=:@[]", c) < 0; {
		case stray && b == nil:
			b = appendPercent([]byte(s[:i]), c)
		case stray:
			b = appendPercent(b, c)
		case b != nil:
			b = append(b, c)
		}
	}
	if b == nil {
		return s
	}
	return string(b)
}

var escapedDots = strings.NewReplacer("%2e", ".", "%2E", ".")

// normalTarget escapes a path and query that are given as URL text. It refuses those that a server
// would read as another path.
func normalTarget(target string) (string, *diag.Error) {
	if strings.Contains(target, "#") {
		return "", invalid(`the URL holds "#", and what follows it would not be sent`).WithHint("write %%23 for the character itself")
	}
	if !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	path, _, _ := strings.Cut(target, "?")
	for segment := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(segment, "%2") || strings.HasPrefix(segment, ".%2") {
			segment = escapedDots.Replace(segment)
		}
		if segment == "." || segment == ".." {
			return "", invalid("the path has the segment %q, which a server would read as another path", segment)
		}
	}
	return escapeStrays(target), nil
}

// locate returns the normal form of an absolute URL or, if that is empty, of a path below base_url.
func (r *Resource) locate(url, path string) (string, *diag.Error) {
	if url == "" {
		if r.base == "" {
			return "", invalid("the resource %s has no base_url for a path to follow", r.name)
		}
		if strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://") {
			return "", invalid("the path is a whole URL").WithHint("give it as url")
		}
		target, err := normalTarget(path)
		return r.base + target, err
	}
	origin, rest, err := egress.SplitURL(url)
	if err != nil {
		return "", err
	}
	target, err := normalTarget(rest)
	return origin.String() + target, err
}

// withQuery adds escaped parameters to any that a URL has.
func withQuery(url, query string) string {
	switch {
	case query == "":
		return url
	case strings.Contains(url, "?"):
		return url + "&" + query
	}
	return url + "?" + query
}

// appendParam starts a parameter of a query or form.
func appendParam(b []byte, name string) []byte {
	if len(b) > 0 {
		b = append(b, '&')
	}
	return append(appendComponent(b, name), '=')
}
