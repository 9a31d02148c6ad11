package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// browser keeps cookies, follows redirects and runs no script.
type browser struct {
	t      testing.TB
	base   string
	client *http.Client
	header http.Header
}

type page struct {
	*browser
	at     *url.URL
	status int
	header http.Header
	body   string
}

func (d *desk) browser() *browser {
	jar, err := cookiejar.New(nil)
	must(d.t, err)
	return &browser{t: d.t, base: d.url, client: &http.Client{Jar: jar}, header: http.Header{}}
}

func (d *desk) signedIn(token string) *browser {
	b := d.browser()
	b.post("sign-in", url.Values{"token": {token}})
	return b
}

func (b *browser) get(address string) page { return b.do("GET", b.base+address, nil) }

func (b *browser) post(address string, form url.Values) page {
	return b.do("POST", b.base+address, form)
}

func (b *browser) do(method, address string, form url.Values) page {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(form.Encode()))
	must(b.t, err)
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(b.t, err)
	return page{b, response.Request.URL, response.StatusCode, response.Header, string(body)}
}

var (
	hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)
	anchor      = regexp.MustCompile(`<a [^>]*href="([^"#][^"]*)"`)
	tag         = regexp.MustCompile(`<[^>]*>`)
	postForm    = regexp.MustCompile(`<form id="([a-z]+)[^"]*"[^>]* method="post"`)
)

// form returns the hidden fields of the first form whose id or action starts so, with others filled in.
func (p page) form(name string, pairs ...string) url.Values {
	p.t.Helper()
	markup := regexp.MustCompile(`(?s)<form [^>]*(id|action)="` + name + `.*?</form>`).FindString(p.body)
	if markup == "" {
		p.t.Fatalf("%s has no form %s:\n%s", p.at, name, p.body)
	}
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(markup, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (p page) submit(name string, pairs ...string) page {
	p.t.Helper()
	return p.do("POST", p.at.String(), p.form(name, pairs...))
}

// forms names those that change something.
func (p page) forms() (names []string) {
	for _, form := range postForm.FindAllStringSubmatch(p.body, -1) {
		names = append(names, form[1])
	}
	return names
}

func (p page) links() (addresses []string) {
	for _, a := range anchor.FindAllStringSubmatch(p.body, -1) {
		to, err := p.at.Parse(html.UnescapeString(a[1]))
		must(p.t, err)
		addresses = append(addresses, to.String())
	}
	return addresses
}

// follow goes to the first link that has some text in its address.
func (p page) follow(part string) page {
	p.t.Helper()
	for _, address := range p.links() {
		if strings.Contains(address, part) {
			return p.do("GET", address, nil)
		}
	}
	p.t.Fatalf("%s has no link to %s", p.at, part)
	return p
}

func (p page) want(status int, texts ...string) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s has the status %d, not %d:\n%s", p.at, p.status, status, p.body)
	}
	wantText(p.t, html.UnescapeString(p.body), texts...)
	return p
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("there is no %q in:\n%s", part, text)
		}
	}
}

// crawl visits all that links reach from the first page and from others, and returns it by address.
func (b *browser) crawl(others ...string) map[string]page {
	b.t.Helper()
	seen := map[string]page{}
	queue := []string{b.base}
	for _, other := range others {
		queue = append(queue, b.base+other)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if _, visited := seen[queue[0]]; !visited {
			if !strings.HasPrefix(queue[0], b.base) {
				b.t.Fatalf("a link leaves the console: %s", queue[0])
			}
			seen[queue[0]] = b.do("GET", queue[0], nil).want(200)
			queue = append(queue, seen[queue[0]].links()...)
		}
	}
	return seen
}
