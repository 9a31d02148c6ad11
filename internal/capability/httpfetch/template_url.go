package httpfetch

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/capability/template"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// urlTemplate is a request's path or url and its query, cut at the marks that no value may add.
type urlTemplate struct {
	resource *Resource
	// whole is a url that is one placeholder: the value is the URL. Then only params is also set.
	whole template.Template
	// scheme and authority are empty for a path.
	scheme    string
	authority template.Template
	segments  []template.Template
	// inline holds the parameters written after "?", and params those of the query table.
	inline []template.Template
	params []named
}

func (c compiler) url(r *Resource, config *RequestConfig) *urlTemplate {
	u := &urlTemplate{resource: r, params: c.params("request.query", config.Query)}
	key, text := "request.path", config.Path
	if config.URL != "" {
		key, text = "request.url", config.URL
	}
	if (config.Path == "") == (config.URL == "") {
		c.add(key, "the request needs exactly one of path and url")
		return u
	}
	t := c.text(key, text)
	switch {
	case t == nil:
		return u
	case config.URL != "" && t.Whole():
		u.whole = t
		return u
	case config.URL != "":
		c.checkURL(r, t)
	case r.requireBase(c.problems, key):
		_, err := r.locate("", skeleton(t, "x"))
		c.adopt(key, err)
	}

	path, query, hasQuery := t.Cut("?")
	if hasQuery {
		u.inline = query.Split("&")
	}
	if slices.ContainsFunc(path, func(p template.Part) bool { return p.Optional }) {
		c.add(key, "only a header, a parameter or a member can be optional, and not a part of the path")
	}
	if config.URL != "" {
		scheme, rest, _ := path.Cut("://")
		u.scheme = skeleton(scheme, "") + "://"
		u.authority, path, _ = rest.Cut("/")
	} else if before, rest, found := path.Cut("/"); found && len(before) == 0 {
		path = rest
	}
	u.segments = path.Split("/")
	return u
}

// checkURL checks what is fixed in a url. A host with a placeholder is judged when it is sent.
func (c compiler) checkURL(r *Resource, t template.Template) {
	const key = "request.url"
	if start := strings.ToLower(t[0].Literal); !strings.HasPrefix(start, "https://") && !strings.HasPrefix(start, "http://") {
		c.add(key, "url must start with https:// or http://, or be one placeholder")
		return
	}
	_, rest, _ := t.Cut("://")
	rest, _, _ = rest.Cut("?")
	authority, _, _ := rest.Cut("/")
	_, err := normalTarget(skeleton(t, "x"))
	if _, constant := authority.Constant(); constant && err == nil {
		var origin egress.Origin
		if origin, _, err = egress.SplitURL(t[0].Literal); err == nil {
			r.requireAdmitted(c.problems, key, origin)
		}
	}
	c.adopt(key, err)
}

// requireBase reports whether the resource has a base_url, and checks that paths can be sent there.
func (r *Resource) requireBase(p *problems, key string) bool {
	if r.base == "" {
		p.add(key, "the resource %s has no base_url for a path to follow", r.name)
		return false
	}
	if r.sound {
		r.requireAdmitted(p, key, r.baseOrigin)
	}
	return true
}

func (r *Resource) requireAdmitted(p *problems, key string, origin egress.Origin) {
	if _, err := r.policy.Admit(origin); err != nil {
		p.keep(key, err)
	}
}

func (u *urlTemplate) fill(args effect.Args) (string, *diag.Error) {
	url, err := u.locate(args)
	var query []byte
	for _, param := range u.inline {
		if len(param) > 0 && !param.Omitted(args) {
			if len(query) > 0 {
				query = append(query, '&')
			}
			query = param.Append(query, args, appendComponent)
		}
	}
	return withQuery(url, escapeStrays(string(appendParams(query, u.params, args)))), err
}

func (u *urlTemplate) locate(args effect.Args) (string, *diag.Error) {
	if u.whole != nil {
		url := u.whole.Text(args)
		if url == "" {
			return "", invalid("$%s is empty, and must be a URL", u.whole[0].Name)
		}
		return u.resource.locate(url, "")
	}
	path := make([]byte, 0, 128)
	for _, segment := range u.segments {
		start := len(path) + 1
		if path = segment.Append(append(path, '/'), args, appendComponent); len(segment) > 0 && len(path) == start {
			return "", invalid("$%s is empty, which would change the path", segment[0].Name)
		}
	}
	if u.scheme == "" {
		return u.resource.locate("", string(path))
	}
	authority := u.authority.Text(args)
	if strings.ContainsAny(authority, "/?#") {
		return "", invalid("a value in the URL's host holds one of / ? #")
	}
	return u.resource.locate(u.scheme+authority+string(path), "")
}
