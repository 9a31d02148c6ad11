package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
)

// Link returns an address that signs one browser in with the server's token, once, within ten minutes.
func Link(server, token string) string {
	return server + "/sign-in?link=" + issue(token, forLink, access.Admin.Name, linkLife)
}

func errSignedOut() error {
	return diag.New("auth.token.missing", "sign in to use the console").WithClass(diag.Unauthorized)
}

// signedIn serves only those who have a token or a session, and only forms that the console gave them.
func signedIn(serve func(*visit) error) func(*visit) error {
	return func(v *visit) (err error) {
		if v.session = v.findSession(); v.session.token == "" {
			return errSignedOut()
		}
		if v.Principal, err = v.Node.Authenticate(v.session.token, v.Token); err != nil {
			return err
		}
		if v.Posted() && !same(v.field("csrf"), v.CSRF()) {
			return diag.New("console.form.refused", "the form is not from this session, so nothing was done").WithClass(diag.Forbidden).
				WithHint("go back, reload the page and try again")
		}
		v.hear()
		return serve(v)
	}
}

func (v *visit) findSession() session {
	if token := v.Bearer(v.r); token != "" {
		return session{token: token}
	}
	// A console under a shorter prefix may have a cookie of the same name.
	for _, cookie := range v.r.CookiesNamed(v.cookieName(forSession)) {
		if s, sound := v.check(cookie.Value, forSession); sound {
			return s
		}
	}
	return session{}
}

func signIn(v *visit) error {
	return v.begin(v.field("token"))
}

func followLink(v *visit) error {
	if !v.query.Has("link") {
		return errSignedOut()
	}
	s, sound := v.check(v.Query("link"), forLink)
	if !sound || !spent.spend(s.ticket) {
		return diag.New("console.link.spent", "the link has been used, or has expired").WithClass(diag.Unauthorized)
	}
	return v.begin(s.token)
}

func (v *visit) begin(token string) error {
	p, err := v.Node.Authenticate(token, v.Token)
	if err != nil {
		return err
	}
	v.setCookie(forSession, issue(token, forSession, p.Name, sessionLife), sessionLife)
	return v.redirect(v.Next())
}

func signOut(v *visit) error {
	if v.HasSession() {
		spent.spend(v.session.ticket)
	}
	v.setCookie(forSession, "", 0)
	return v.redirect(link(home))
}

// HasSession is false if the visitor came with a bearer token, and so cannot sign out.
func (v *visit) HasSession() bool { return v.session.nonce != "" }

// Next returns where to go after signing in. It is always one of the console's own pages.
func (v *visit) Next() string {
	name, rest, _ := strings.Cut(cmp.Or(v.field("next"), v.Here()), "?")
	query, err := url.ParseQuery(rest)
	if err != nil || !isPage(name) {
		return link(home)
	}
	return address(name, query)
}
