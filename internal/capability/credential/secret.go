package credential

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/value"
)

// Secret is a resolved credential. A nil Secret is the absence of one.
type Secret struct {
	text, authorization, stamp string
	// spellings are what an echo holds once its escapes are undone, shortest first.
	spellings []string
	lower     string
}

// distinctive is the length from which a match is no accident, wherever it stands.
const distinctive = 8

func newSecret(name, text string) *Secret {
	// 32 bits tell a rotation from none, and match far too many secrets to reveal a random one.
	sum := sha256.Sum256([]byte("tarski credential\x00" + name + "\x00" + text))
	s := &Secret{text: text, authorization: "Bearer " + text, stamp: hex.EncodeToString(sum[:4])}

	token := text
	scheme, rest, spaced := strings.Cut(text, " ")
	if scheme = strings.ToLower(scheme); spaced && (scheme == "basic" || scheme == "bearer" || scheme == "token") {
		s.authorization, token = text, strings.TrimSpace(rest)
	}
	s.lower = strings.ToLower(token)
	s.spell(token)
	// A signing secret is as good without its prefix and padding.
	if key, signing := strings.CutPrefix(strings.TrimRight(token, "="), "whsec_"); signing && len(key) >= distinctive {
		s.spell(key)
	}
	if len(token) < distinctive {
		s.spell(s.authorization)
	}
	if pair, err := base64.StdEncoding.DecodeString(token); err == nil && scheme == "basic" {
		// Some providers take their key as the user name, with no password.
		user, password, _ := strings.Cut(string(pair), ":")
		if password == "" {
			password = user
		}
		s.spell(password)
	}
	slices.SortFunc(s.spellings, func(a, b string) int { return len(a) - len(b) })
	return s
}

// What some JSON encoders escape beyond the need.
var (
	slashes = strings.NewReplacer("/", `\/`)
	markup  = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
)

// spell adds the forms of text that undoing escapes does not lead back to.
func (s *Secret) spell(text string) {
	add := func(spelling string) {
		if spelling != "" && !slices.Contains(s.spellings, spelling) {
			s.spellings = append(s.spellings, spelling)
		}
	}
	add(text)
	add(strings.ReplaceAll(text, " ", "+"))
	// Base64 hides the escapes beneath it, so the usual ones are listed.
	inJSON := string(value.AppendEscaped(nil, text))
	for _, form := range []string{text, inJSON, slashes.Replace(inJSON), markup.Replace(inJSON), url.QueryEscape(text)} {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			for before := range 3 {
				// Keep the characters whose six bits all come from the secret.
				encoded := encoding.EncodeToString(append(make([]byte, before), form...))
				if core := encoded[(before*8+5)/6 : (before+len(form))*8/6]; len(core) >= distinctive {
					add(core)
				}
			}
		}
	}
	add(base64.StdEncoding.EncodeToString([]byte(text)))
}

// Header returns the value to send under a header name, given in lower case. For authorization that
// is a bearer token, unless the secret starts with the scheme Basic, Bearer or Token.
func (s *Secret) Header(name string) string {
	if name == "authorization" {
		return s.authorization
	}
	return s.text
}

// Stamp changes when the secret does, and may be stored.
func (s *Secret) Stamp() string {
	if s == nil {
		return "none"
	}
	return s.stamp
}

// String keeps the secret out of anything formatted.
func (s *Secret) String() string { return Redacted }

// GoString is String, for the %#v verb.
func (s *Secret) GoString() string { return Redacted }

// InName reports whether a header name, given in lower case, echoes the secret.
func (s *Secret) InName(name string) bool {
	return s != nil && len(s.lower) >= distinctive && strings.Contains(name, s.lower)
}
