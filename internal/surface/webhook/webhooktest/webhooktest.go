// Package webhooktest signs requests as each kind of webhook sender does. It shares no code with
// the verifier, so that a test of one against the other can fail.
package webhooktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Standard returns the headers of a Standard Webhooks delivery, signed by that project's own library.
// It panics unless the secret is whsec_ and base64.
func Standard(secret, id string, at time.Time, body []byte) http.Header {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		panic(err)
	}
	signature, err := signer.Sign(id, at, body)
	if err != nil {
		panic(err)
	}
	return headers("Webhook-Id", id, "Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10), "Webhook-Signature", signature)
}

// Stripe returns the headers of a Stripe event, whose id is in its body.
func Stripe(secret string, at time.Time, body []byte) http.Header {
	return headers("Stripe-Signature", fmt.Sprintf("t=%d,v1=%x", at.Unix(), sign(secret, fmt.Appendf(nil, "%d.%s", at.Unix(), body))))
}

// GitHub returns the headers of a GitHub delivery.
func GitHub(secret, delivery, event string, body []byte) http.Header {
	return headers("X-GitHub-Delivery", delivery, "X-GitHub-Event", event, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(secret, body)))
}

// Bearer returns the headers of a sender that has only a token.
func Bearer(secret string) http.Header { return headers("Authorization", "Bearer "+secret) }

func sign(secret string, message []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(message)
	return mac.Sum(nil)
}

func headers(pairs ...string) http.Header {
	h := http.Header{"Content-Type": {"application/json"}}
	for i := 0; i < len(pairs); i += 2 {
		h.Set(pairs[i], pairs[i+1])
	}
	return h
}
