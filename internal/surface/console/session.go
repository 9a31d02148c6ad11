package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/app/access"
)

// A ticket is a claim that is signed with its principal's token, which it does not give away. Nothing
// is stored for it, so it holds on every node and across restarts, until that token changes.
type ticket struct {
	principal, nonce string
	expires          time.Time
}

// What a signature is for. One made for one purpose is no good for another.
const (
	forSession = "session"
	forLink    = "link"
	forForm    = "form"
	forSaid    = "said"
)

const (
	sessionLife = 12 * time.Hour
	linkLife    = 10 * time.Minute
)

func sign(token, purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintf(mac, "tarski console\x00%s\x00%s", purpose, text)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

func issue(token, purpose, principal string, life time.Duration) string {
	return ticket{principal, rand.Text(), time.Now().Add(life)}.spell(token, purpose)
}

func (t ticket) spell(token, purpose string) string {
	claim := fmt.Sprintf("%s~%s~%d", t.principal, t.nonce, t.expires.Unix())
	return claim + "~" + sign(token, purpose, claim)
}

// session is a ticket that has been checked. That of a bearer token has only the token.
type session struct {
	ticket
	token string
}

func (c *console) check(text, purpose string) (session, bool) {
	parts := strings.Split(text, "~")
	if len(parts) != 4 {
		return session{}, false
	}
	expires, _ := strconv.ParseInt(parts[2], 10, 64) // if it is no number, the spelling differs
	s := session{ticket{parts[0], parts[1], time.Unix(expires, 0)}, c.tokenOf(parts[0])}
	return s, s.token != "" && same(text, s.spell(s.token, purpose)) && time.Now().Before(s.expires) && !spent.has(s.ticket)
}

// tokenOf returns a principal's token as it is now, or "".
func (c *console) tokenOf(name string) string {
	if name == access.Admin.Name {
		return c.Token
	}
	for _, p := range c.Node.App().Principals {
		if p.Name == name {
			if secret, err := c.Node.HookSecret(p.Token); err == nil {
				return secret.Header("")
			}
		}
	}
	return ""
}

// spent has the tickets that were signed out or used up, until they expire. It is the process's, so
// that it outlasts a console whose app is reloaded.
var spent ledger

type ledger struct {
	mu     sync.Mutex
	nonces map[string]time.Time
}

const maxSpent = 10_000

func (s *ledger) has(t ticket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found := s.nonces[t.nonce]
	return found
}

// spend reports false if the ticket was spent before, or cannot be remembered.
func (s *ledger) spend(t ticket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nonces == nil {
		s.nonces = map[string]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(s.nonces, func(_ string, expires time.Time) bool { return now.After(expires) })
	if _, found := s.nonces[t.nonce]; found || len(s.nonces) == maxSpent {
		return false
	}
	s.nonces[t.nonce] = t.expires
	return true
}

// cookieName has the port, since a browser shares cookies between a host's ports.
func (v *visit) cookieName(purpose string) string {
	_, port, _ := net.SplitHostPort(v.r.Host) // the default port has none
	return "tarski_" + purpose + port
}

// setCookie gives no path, so that the browser takes the prefix that the console is under. An empty value removes it.
func (v *visit) setCookie(purpose, value string, life time.Duration) {
	secure := v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(v.r.Header.Get("Origin"), "https://")
	cookie := &http.Cookie{Name: v.cookieName(purpose), Value: value, MaxAge: int(life.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteStrictMode}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

// CSRF returns the token that the session's forms carry.
func (v *visit) CSRF() string { return sign(v.session.token, forForm, v.session.nonce) }

// say leaves a line for the next page. It is signed, so that nobody else can put words there.
func (v *visit) say(text string) {
	text = base64.RawURLEncoding.EncodeToString([]byte(clip(text, 1000)))
	v.setCookie(forSaid, text+"~"+sign(v.session.token, forSaid, text), time.Minute)
}

func (v *visit) hear() {
	cookie, err := v.r.Cookie(v.cookieName(forSaid))
	if err != nil || v.polled() || v.Posted() {
		return
	}
	v.setCookie(forSaid, "", 0)
	if text, signature, _ := strings.Cut(cookie.Value, "~"); same(signature, sign(v.session.token, forSaid, text)) {
		said, _ := base64.RawURLEncoding.DecodeString(text) // say wrote it
		v.Said = string(said)
	}
}
