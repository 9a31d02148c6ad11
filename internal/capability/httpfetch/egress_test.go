package httpfetch_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

const anyURL = `request = { method = "GET", url = "$v" }`

// network is a fake resolver and dialer. It opens no socket.
type network struct {
	answers string
	dialled []string
}

func (n *network) env() httpfetch.Env {
	return httpfetch.Env{
		Resolver: func(context.Context, string) (addrs []netip.Addr, _ error) {
			for text := range strings.FieldsSeq(n.answers) {
				addrs = append(addrs, netip.MustParseAddr(text))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			n.dialled = append(n.dialled, to.String())
			return nil, errors.New("no network")
		},
	}
}

// reached returns the addresses that a URL leads to, having checked that it is denied if there are none.
func reached(t *testing.T, resource, url, answers string) []string {
	t.Helper()
	n := &network{answers: answers}
	a := newApp(t, resource, anyURL, n.env())
	req, err := a.Freeze(args(url))
	switch {
	case err != nil && (diag.Code(err) != "http.egress.denied" || strings.Contains(err.Error(), "hunter2")):
		t.Errorf("%s: %v", url, err)
	case err == nil:
		got := a.attempt(t.Context(), req)
		if denied := got.Outcome == effect.Refused && got.Code == "http.egress.denied"; denied != (n.dialled == nil) {
			t.Errorf("%s: got %+v after dialling %v", url, got, n.dialled)
		}
	}
	return n.dialled
}

func TestOnlyTheResourcesHostsAreReached(t *testing.T) {
	const listed = example + "\n" + `allowed_hosts = ["*.Example.com", "feed.test:8443", "bücher.test", "2606:4700::1"]`
	for resource, urls := range map[string]map[string]bool{
		example: {
			"https://api.example.com/x":                 true,
			"HTTPS://API.Example.COM:443?a":             true,
			"http://api.example.com/x":                  false,
			"http://api.example.com:443/x":              false,
			"https://api.example.com:8443/x":            false,
			"https://api.example.com./x":                false,
			"https://a.api.example.com/":                false,
			"https://api.example.com.evil.test/":        false,
			"https://api.example.com@evil.test/":        false,
			"https://me:hunter2@api.example.com/":       false,
			"https://evil.test\\.api.example.com/":      false,
			"https://evil.test/https://api.example.com": false,
			"https://api.example.com:0/":                false,
			"https://api.example.com:65979/":            false,
			"https:///api.example.com":                  false,
			"ftp://api.example.com/":                    false,
		},
		listed: {
			"https://a.example.com/":            true,
			"https://a.b.example.com:8/":        true,
			"https://feed.test:8443/":           true,
			"https://BÜCHER.test/":              true,
			"https://xn--bcher-kva.test/":       true,
			"https://[2606:4700:0::1]/":         true,
			"https://feed.test/":                false,
			"https://example.com/":              false,
			"https://.example.com/":             false,
			"https://badexample.com/":           false,
			"https://evil.test%2f.example.com/": false,
			"https://evil.test／.example.com/":   false,
		},
	} {
		for url, want := range urls {
			if got := reached(t, resource, url, "93.184.216.34"); (got != nil) != want {
				t.Errorf("%s reached %v", url, got)
			}
		}
	}
}

func TestNoSpellingOfALocalAddressPasses(t *testing.T) {
	for _, host := range []string{
		"2130706433", "0x7f000001", "0x7f.0.0.1", "0177.0.0.1", "127.1", "127.0.0.1.", "１２７.０.０.１", "127.0.0.1", "0.0.0.0",
		"[::1]", "[::]", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[::127.0.0.1]", "[64:ff9b::7f00:1]", "[2002:7f00:1::]", "[fe80::1%25eth0]",
	} {
		// Even a resource that lists the host refuses it, at load or before dialling.
		resource := `allowed_hosts = ["` + host + `"]`
		if _, _, problems := load(t, resource, anyURL, columns); len(problems) > 0 {
			resource = example
		}
		if got := reached(t, resource, "https://"+host+"/", "93.184.216.34"); got != nil {
			t.Errorf("%s reached %v", host, got)
		}
	}
}

func TestPrivateNetworkOpensOnlyWhatItNames(t *testing.T) {
	settings := []string{"false", "true", `["10.1.0.0/16", "169.254.0.0/16"]`}
	for addr, want := range map[string][3]bool{
		"93.184.216.34":          {true, true, true},
		"2606:4700::1111":        {true, true, true},
		"::ffff:93.184.216.34":   {true, true, true},
		"64:ff9b::5db8:d822":     {true, true, true},
		"10.1.2.3":               {false, true, true},
		"::ffff:10.1.2.3":        {false, true, true},
		"10.2.0.1":               {false, true, false},
		"127.0.0.1":              {false, true, false},
		"::1":                    {false, true, false},
		"100.64.0.1":             {false, true, false},
		"fd12::1":                {false, true, false},
		"169.254.169.254":        {false, false, true},
		"::ffff:169.254.169.254": {false, false, true},
		"64:ff9b::a9fe:a9fe":     {},
		"fe80::1":                {},
		"2606:4700::1111%eth0":   {},
		"100.100.100.200":        {},
		"168.63.129.16":          {},
		"fd00:ec2::254":          {},
		"0.0.0.0":                {},
		"224.0.0.1":              {},
	} {
		for i, setting := range settings {
			if got := reached(t, example+"\nprivate_network = "+setting, "https://api.example.com/", addr); (got != nil) != want[i] {
				t.Errorf("%s with private_network = %s reached %v", addr, setting, got)
			}
		}
	}
}

func TestOnlyThePublicAnswersOfAMixedLookupAreDialled(t *testing.T) {
	got := reached(t, example, "https://api.example.com/", "10.0.0.1 93.184.216.34 ::1 2606:4700::1111")
	if want := []string{"93.184.216.34:443", "[2606:4700::1111]:443"}; !slices.Equal(got, want) {
		t.Errorf("dialled %v, want %v", got, want)
	}
	expect(t, newApp(t, example, get, new(network).env()).send(""), effect.NotTaken, "http.dns.failed")
}

func TestEachConnectionIsPinnedToACheckedAnswer(t *testing.T) {
	p := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		w.Header().Set("Seen-Host", r.Host)
	})
	t.Setenv("HTTP_PROXY", p.URL)
	n := &network{answers: "93.184.216.34"}
	env := n.env()
	env.Dial = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		n.dialled, n.answers = append(n.dialled, to.String()), "127.0.0.1"
		return net.Dial("tcp", p.Listener.Addr().String())
	}
	a := newApp(t, "allowed_hosts = [\"*.example.com\"]\ntls = \"allow_http\"", anyURL, env)

	got := a.send("http://feed.example.com/")
	if field(got, "egress") != `{"host":"feed.example.com","address":"93.184.216.34:80","rule":"*.example.com"}` ||
		field(got, "response.headers.seen-host") != "feed.example.com" {
		t.Errorf("receipt: %s", got.Receipt)
	}
	expect(t, a.send("http://feed.example.com/"), effect.Refused, "http.egress.denied")
	if !slices.Equal(n.dialled, []string{"93.184.216.34:80"}) {
		t.Errorf("dialled %v", n.dialled)
	}
}

func TestAFrozenRequestObeysTheResourceAsItIsNow(t *testing.T) {
	before, after := serve(t, ok), serve(t, ok)
	req := newApp(t, local(before.URL), post, httpfetch.Env{}).freeze("x")
	moved := newApp(t, local(after.URL), post, httpfetch.Env{})
	blocked := moved.attempt(t.Context(), req)
	if expect(t, blocked, effect.Refused, "http.resource.changed"); blocked.Rejected == "" {
		t.Error("the effect would fail, and not block")
	}

	req = moved.freeze("x")
	req.Resource = "removed"
	expect(t, moved.attempt(t.Context(), req), effect.NotTaken, "http.resource.changed")

	req.Resource = "api"
	for _, input := range []string{
		`{"method":"GET","url":"`, `{}`,
		`{"method":"GET","url":"` + after.URL + `/ HTTP/1.1\r\n"}`,
		`{"method":"GET /","url":"` + after.URL + `"}`,
		`{"method":"GET","url":"` + after.URL + `","headers":{"a":"b\r\nc: d"}}`,
	} {
		req.Input = []byte(input)
		expect(t, moved.attempt(t.Context(), req), effect.Refused, "http.request.invalid")
	}
	if n := before.conns.Load() + after.conns.Load(); n != 0 {
		t.Errorf("%d connections were opened", n)
	}
}
