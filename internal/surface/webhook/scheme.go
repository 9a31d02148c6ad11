package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
)

// scheme is one value of verify.
type scheme struct {
	key func(secret string) ([]byte, error)
	// read refuses what the headers alone show to be wrong, before the body is read.
	read func(h http.Header, keys [][]byte) (claim, error)
	// idInBody is true if the id is the payload's own.
	idInBody bool
}

var schemes = map[app.Scheme]scheme{
	app.Standard: {key: standardKey, read: readStandard},
	app.Stripe:   {key: plainKey, read: readStripe, idInBody: true},
	app.GitHub:   {key: plainKey, read: readGitHub},
	app.Bearer:   {key: plainKey, read: readBearer},
}

// claim is what a request's headers say of it.
type claim struct {
	id, source string
	// proved is true if the headers were proof enough. Otherwise one of the signatures must be
	// the HMAC-SHA256 of the preamble and the body.
	proved     bool
	preamble   string
	signatures [][]byte
	// timestamp is Unix seconds, within the preamble, if the scheme has one.
	timestamp string
}

const (
	codeInvalid   = "webhook.signature.invalid"
	defaultSource = "webhook"
)

func refuse(code, format string, args ...any) error {
	return diag.New(code, format, args...).WithClass(diag.Unauthorized)
}

func missing(headers string) error {
	return refuse("webhook.signature.missing", "the request needs %s", headers)
}

func (c claim) check(body []byte, keys [][]byte, now time.Time, tolerance time.Duration) error {
	signedWith := func(key []byte) bool {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(c.preamble))
		mac.Write(body)
		sum := mac.Sum(nil)
		return slices.ContainsFunc(c.signatures, func(s []byte) bool { return hmac.Equal(s, sum) })
	}
	if !c.proved && !slices.ContainsFunc(keys, signedWith) {
		return refuse(codeInvalid, "no signature fits this body and the webhook's secret")
	}
	if c.timestamp == "" {
		return nil
	}
	seconds, err := strconv.ParseUint(c.timestamp, 10, 40)
	if err != nil || now.Sub(time.Unix(int64(seconds), 0)).Abs() > tolerance {
		return refuse("webhook.timestamp.stale", "the timestamp is not Unix seconds within %s of the server's clock", tolerance)
	}
	return nil
}

// offer adds a signature, unless it could not be decoded.
func (c *claim) offer(signature []byte, err error) {
	if err == nil {
		c.signatures = append(c.signatures, signature)
	}
}

func plainKey(secret string) ([]byte, error) { return []byte(secret), nil }

func standardKey(secret string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
	if err != nil || len(key) == 0 {
		return nil, errors.New("a Standard Webhooks secret is whsec_ and then a key in base64")
	}
	return key, nil
}

// swallowedTime finds an id that has taken in the real timestamp. The signed parts are joined by
// dots, so the same signature would fit such an id and a later part of the body.
var swallowedTime = regexp.MustCompile(`\.\d{10}(\.|$)`)

func readStandard(h http.Header, _ [][]byte) (claim, error) {
	// Svix sends the same scheme under its own names.
	c := claim{
		id:        cmp.Or(h.Get("Webhook-Id"), h.Get("Svix-Id")),
		timestamp: cmp.Or(h.Get("Webhook-Timestamp"), h.Get("Svix-Timestamp")),
		source:    defaultSource,
	}
	signatures := cmp.Or(h.Get("Webhook-Signature"), h.Get("Svix-Signature"))
	if c.id == "" || c.timestamp == "" || signatures == "" {
		return claim{}, missing("the headers webhook-id, webhook-timestamp and webhook-signature")
	}
	if swallowedTime.MatchString(c.id) {
		return claim{}, refuse(codeInvalid, "a webhook-id may not hold a dot and then a timestamp")
	}
	c.preamble = c.id + "." + c.timestamp + "."
	for item := range strings.FieldsSeq(signatures) {
		if signature, v1 := strings.CutPrefix(item, "v1,"); v1 {
			c.offer(base64.StdEncoding.DecodeString(signature))
		}
	}
	return c, nil
}

func readStripe(h http.Header, _ [][]byte) (claim, error) {
	c := claim{source: defaultSource}
	for item := range strings.SplitSeq(h.Get("Stripe-Signature"), ",") {
		switch name, text, _ := strings.Cut(strings.TrimSpace(item), "="); name {
		case "t":
			c.timestamp = text
		case "v1":
			c.offer(hex.DecodeString(text))
		}
	}
	if c.timestamp == "" || c.signatures == nil {
		return claim{}, missing("the header Stripe-Signature, with t and v1")
	}
	c.preamble = c.timestamp + "."
	return c, nil
}

var eventName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9_]{1,100}$`) })

func readGitHub(h http.Header, _ [][]byte) (claim, error) {
	c := claim{id: h.Get("X-Github-Delivery"), source: defaultSource}
	signature, signed := strings.CutPrefix(h.Get("X-Hub-Signature-256"), "sha256=")
	if !signed {
		return claim{}, missing("the header X-Hub-Signature-256")
	}
	c.offer(hex.DecodeString(signature))
	if event := h.Get("X-Github-Event"); eventName().MatchString(event) {
		c.source = event
	}
	return c, nil
}

func readBearer(h http.Header, keys [][]byte) (claim, error) {
	word, token, _ := strings.Cut(h.Get("Authorization"), " ")
	if !strings.EqualFold(word, "Bearer") {
		return claim{}, missing("the header Authorization: Bearer")
	}
	// Digests have one length, so the comparison does not tell the secret's.
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if !slices.ContainsFunc(keys, func(key []byte) bool {
		want := sha256.Sum256(key)
		return hmac.Equal(given[:], want[:])
	}) {
		return claim{}, refuse(codeInvalid, "the token is not the webhook's secret")
	}
	return claim{id: h.Get("Idempotency-Key"), source: defaultSource, proved: true}, nil
}
