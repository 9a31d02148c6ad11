package webhook_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
)

func TestChangedByteOrWrongSecretStoresNothing(t *testing.T) {
	eachScheme(t, func(s *site, hook string) {
		body := note("a", "hello")
		if hook != "bearer" {
			for i := range len(body) {
				changed := []byte(body)
				changed[i] ^= 1
				s.expect(s.post(hook, sign(hook, secret, "a", s.now(), body), string(changed)), "401 webhook.signature.invalid")
			}
			s.expect(s.post(hook, sign(hook, secret, "a", s.now(), body), body+"\n"), "401 webhook.signature.invalid")
		}
		s.expect(s.post(hook, sign(hook, nextSecret, "a", s.now(), body), body), "401 webhook.signature.invalid")
		s.expect(s.post(hook, webhooktest.Bearer("api-token"), body), "401 webhook.signature."+map[bool]string{true: "invalid", false: "missing"}[hook == "bearer"])
		s.expect(s.post(hook, http.Header{}, body), "401 webhook.signature.missing")
		s.stored("main", 0)
	})
}

func TestSignedTimeMustBeNear(t *testing.T) {
	s := start(t)
	for _, hook := range []string{"standard", "stripe"} {
		for skew, want := range map[time.Duration]string{-301: "401 webhook.timestamp.stale", 301: "401 webhook.timestamp.stale", -300: "200", 300: "200"} {
			body := note(skew.String(), "x")
			s.expect(s.post(hook, sign(hook, secret, skew.String(), s.now().Add(skew*time.Second), body), body), want)
		}
	}
	s.stored("main", 4)
}

func TestStandardSignatureCoversItsIDAndTime(t *testing.T) {
	s := start(t)
	const body = `{"text":"x.1900000001.y"}`
	for _, c := range []struct{ id, timestamp, body string }{
		{"b", "1900000000", body},
		{"a", "1900000001", body},
		{`a.1900000000.{"text":"x`, "1900000001", `y"}`},
	} {
		h := sign("standard", secret, "a", s.now(), body)
		h.Set("Webhook-Id", c.id)
		h.Set("Webhook-Timestamp", c.timestamp)
		s.expect(s.post("standard", h, c.body), "401 webhook.signature.invalid")
	}
}

func TestGitHubsPublishedExampleVerifies(t *testing.T) {
	s := start(t)
	s.env.Store("SECRET", "It's a Secret to Everybody")
	h := http.Header{"X-Hub-Signature-256": {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}}
	s.expect(s.post("github", h, "Hello, World!"), "200 webhook.body.invalid")
}

func TestAnyCurrentSignatureOfSeveralWillDo(t *testing.T) {
	s := start(t)
	body := note("a", "x")
	h := sign("standard", secret, "a", s.now(), body)
	h.Set("Webhook-Signature", "v1a,AAAA v1,! "+sign("standard", nextSecret, "a", s.now(), body).Get("Webhook-Signature")+" "+h.Get("Webhook-Signature"))
	s.expect(s.post("standard", h, body), "200")

	other := sign("stripe", nextSecret, "a", s.now(), body).Get("Stripe-Signature")
	_, good, _ := strings.Cut(sign("stripe", secret, "a", s.now(), body).Get("Stripe-Signature"), "v1=")
	s.expect(s.post("stripe", http.Header{"Stripe-Signature": {other + ",v0=" + good}}, body), "401 webhook.signature.invalid")
	s.expect(s.post("stripe", http.Header{"Stripe-Signature": {other + ",v1=" + good + ",v0=00"}}, body), "200")
}

func TestSecretRotatesWithoutARestart(t *testing.T) {
	eachScheme(t, func(s *site, hook string) {
		send := func(secret, id string) answer {
			return s.post(hook, sign(hook, secret, id, s.now(), note(id, id)), note(id, id))
		}
		s.expect(send(secret, "a"), "200")
		s.must(os.WriteFile(filepath.Join(s.dir, "next.secret"), []byte("\uFEFF"+nextSecret+"\r\n"), 0o600))
		s.expect(send(nextSecret, "a"), "200 duplicate")
		s.expect(send(secret, "b"), "200")
		s.env.Store("SECRET", "")
		s.expect(send(secret, "c"), "401 webhook.signature.invalid")
		s.expect(send(nextSecret, "d"), "200")
		s.expectRows("noted", 0, "a", "b", "d")
	})
}

func TestEmptySecretNeverVerifies(t *testing.T) {
	eachScheme(t, func(s *site, hook string) {
		empty, key := []string{"", " \n"}, ""
		if hook == "standard" {
			// HMAC pads its key with zeros, so one zero byte signs as no key does.
			empty, key = append(empty, "whsec_", "whsec_not base64"), "whsec_AA=="
		}
		for _, text := range empty {
			s.env.Store("SECRET", text)
			a := s.post(hook, sign(hook, key, "a", s.now(), "{}"), "{}")
			if s.expect(a, "503 webhook.secret.unresolved"); strings.Contains(a.Detail, "SECRET") {
				t.Error(a.Detail)
			}
		}
		s.stored("main", 0)
		if log, _ := os.ReadFile(filepath.Join(s.dir, "log")); strings.Count(string(log), "SECRET is unset") != 1 {
			t.Errorf("the operator should be told once: %s", log)
		}
	})
}

func TestNoSecretOrSignatureIsKept(t *testing.T) {
	s := start(t)
	hidden := []string{secret, nextSecret}
	for _, hook := range schemes {
		for _, key := range []string{secret, nextSecret} {
			body := note(hook, "my token is "+key)
			h := sign(hook, key, hook, s.now(), body)
			s.post(hook, h, body)
			for _, name := range []string{"Webhook-Signature", "Stripe-Signature", "X-Hub-Signature-256"} {
				if text := h.Get(name); text != "" {
					hidden = append(hidden, text[len(text)-30:])
				}
			}
		}
	}
	s.expectRows("noted", 0, "my token is [redacted]", "my token is [redacted]")
	s.close()
	files, _ := filepath.Glob(filepath.Join(s.dir, ".tarski", "*"))
	var kept strings.Builder
	for _, name := range append(files, filepath.Join(s.dir, "log")) {
		text, err := os.ReadFile(name)
		s.must(err)
		kept.Write(text)
	}
	if !strings.Contains(kept.String(), "my token is") {
		t.Fatal("the payloads cannot be seen in the files, so nor could a leak")
	}
	for _, text := range hidden {
		if strings.Contains(kept.String(), text) {
			t.Errorf("%s was kept", text)
		}
	}
}
