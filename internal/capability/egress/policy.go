package egress

import (
	"net/netip"
	"slices"
	"strings"

	"code.dny.dev/ssrf"

	"github.com/tarski/tarski/internal/diag"
)

// Policy is what a resource may reach. The zero Policy admits nothing.
type Policy struct {
	Hosts     []HostRule
	AllowHTTP bool
	// Private opens loopback and private ranges, but no link-local or metadata address.
	Private bool
	// Networks opens these ranges, whatever they are.
	Networks []netip.Prefix
}

// HostRule admits one host, or all hosts below one.
type HostRule struct {
	// name is what a receipt calls the rule.
	name     string
	host     string
	wildcard bool
	// port is 0 for any.
	port uint16
}

// OnlyOrigin returns a rule that admits one host and port.
func OnlyOrigin(name string, o Origin) HostRule {
	return HostRule{name: name, host: o.Host, port: o.Port}
}

// ParseHostRule reads example.com or *.example.com, with or without a port.
func ParseHostRule(text string) (HostRule, bool) {
	authority, wildcard := strings.CutPrefix(text, "*.")
	if addr, err := netip.ParseAddr(authority); err == nil && addr.Is6() {
		authority = "[" + authority + "]"
	}
	host, port, err := splitAuthority(authority)
	if err != nil {
		return HostRule{}, false
	}
	if wildcard {
		if _, err := netip.ParseAddr(host); err == nil {
			return HostRule{}, false
		}
		host = "." + host
	}
	return HostRule{name: text, host: host, wildcard: wildcard, port: port}, true
}

// Admit returns the name of the rule that admits an origin. Addresses are judged when they are dialled.
func (p *Policy) Admit(o Origin) (string, *diag.Error) {
	if !o.TLS && !p.AllowHTTP {
		return "", diag.New(CodeDenied, "%s is not HTTPS", o).WithHint(`set tls = "allow_http" on the resource to send in the clear`)
	}
	for _, r := range p.Hosts {
		if (r.port == 0 || r.port == o.Port) && (o.Host == r.host || r.wildcard && strings.HasSuffix(o.Host, r.host)) {
			return r.name, nil
		}
	}
	return "", diag.New(CodeDenied, "%s is not among the resource's hosts", o).WithHint("list it in allowed_hosts")
}

var (
	public = ssrf.New()
	// shared is the carrier-grade NAT range, which overlay networks use as a private one.
	shared = netip.MustParsePrefix("100.64.0.0/10")
	// metadata lists the clouds' instance services that lie outside the link-local ranges.
	metadata = []netip.Addr{
		netip.MustParseAddr("100.100.100.200"), // Alibaba
		netip.MustParseAddr("168.63.129.16"),   // Azure
		netip.MustParseAddr("fd00:ec2::23"),    // AWS, pod identity
		netip.MustParseAddr("fd00:ec2::254"),   // AWS
		netip.MustParseAddr("fd20:ce::254"),    // Google
	}
)

// reaches reports whether an address, which must not be IPv4-mapped, may be dialled.
func (p *Policy) reaches(addr netip.Addr) bool {
	switch {
	case addr.Zone() != "":
		return false
	case slices.ContainsFunc(p.Networks, func(n netip.Prefix) bool { return n.Contains(addr) }):
		return true
	case slices.Contains(metadata, addr):
		return false
	case addr.IsLoopback() || addr.IsPrivate() || shared.Contains(addr):
		return p.Private
	case ssrf.IPv6NAT64Prefix.Contains(addr):
		// An IPv6-only network reaches IPv4 hosts this way, so it passes for public ones.
		return new(Policy).reaches(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])))
	}
	return public.SafeAddr(addr) == nil
}
