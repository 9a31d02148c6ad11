// Package egress owns the way out: which hosts and addresses a resource may reach, and one HTTP/1.1
// exchange with them over a pooled connection. It follows no redirect, uses no proxy, and never sends
// a request twice, which net/http's Transport does when a reused connection is dropped.
package egress

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/tarski/tarski/internal/diag"
)

// Origin is where a URL points, in one spelling.
type Origin struct {
	TLS bool
	// Host is a lower-case ASCII name, or an IP address without brackets.
	Host string
	Port uint16
}

// SplitURL returns an absolute URL's origin and all that follows it. Its errors do not quote a password.
func SplitURL(url string) (o Origin, rest string, err *diag.Error) {
	scheme, authority, absolute := strings.Cut(url, "://")
	if !absolute {
		return o, "", diag.New(CodeInvalid, "the URL does not start with https:// or http://")
	}
	if o.TLS = strings.EqualFold(scheme, "https"); !o.TLS && !strings.EqualFold(scheme, "http") {
		return o, "", diag.New(CodeDenied, "the URL's scheme is neither https nor http")
	}
	if i := strings.IndexAny(authority, "/?#"); i >= 0 {
		authority, rest = authority[:i], authority[i:]
	}
	if strings.Contains(authority, "@") {
		return o, "", diag.New(CodeDenied, "the URL has a user name or password").WithHint("name the secret in credential_ref")
	}
	if o.Host, o.Port, err = splitAuthority(authority); o.Port == 0 {
		o.Port = o.defaultPort()
	}
	return o, rest, err
}

// splitAuthority reads host or host:port. The port is 0 if there is none.
func splitAuthority(authority string) (host string, port uint16, err *diag.Error) {
	host = authority
	if strings.LastIndexByte(authority, ':') > strings.LastIndexByte(authority, ']') {
		name, digits, splitErr := net.SplitHostPort(authority)
		n, portErr := strconv.ParseUint(digits, 10, 16)
		if splitErr != nil || portErr != nil || n == 0 {
			return "", 0, diag.New(CodeDenied, "the host is not followed by a port from 1 to 65535").WithHint("an IPv6 address goes in brackets")
		}
		host, port = name, uint16(n)
	} else if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	normal, ok := normalHost(host)
	if !ok {
		return "", 0, diag.New(CodeDenied, "the host %.80q is neither a plain name nor an IP address in its usual form", host)
	}
	return normal, port, nil
}

// normalHost refuses every spelling that two resolvers could read differently: zones, a trailing
// dot, and IPv4 as one integer, in hex or octal, or with parts left out.
func normalHost(host string) (string, bool) {
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(host)
		return addr.Unmap().String(), err == nil && addr.Zone() == ""
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return "", false
		}
	}
	host = strings.ToLower(host)
	var last string
	for last = range strings.SplitSeq(host, ".") {
		if last == "" || strings.ContainsFunc(last, notInName) {
			return "", false
		}
	}
	if hex, isHex := strings.CutPrefix(last, "0x"); strings.Trim(last, "0123456789") == "" || isHex && strings.Trim(hex, "0123456789abcdef") == "" {
		_, err := netip.ParseAddr(host)
		return host, err == nil
	}
	return host, len(host) <= 253
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

func (o Origin) defaultPort() uint16 {
	if o.TLS {
		return 443
	}
	return 80
}

// appendAuthority appends the value of the Host header.
func (o Origin) appendAuthority(b []byte) []byte {
	if strings.Contains(o.Host, ":") {
		b = append(append(append(b, '['), o.Host...), ']')
	} else {
		b = append(b, o.Host...)
	}
	if o.Port != o.defaultPort() {
		b = strconv.AppendUint(append(b, ':'), uint64(o.Port), 10)
	}
	return b
}

func (o Origin) String() string {
	if o.TLS {
		return string(o.appendAuthority([]byte("https://")))
	}
	return string(o.appendAuthority([]byte("http://")))
}
