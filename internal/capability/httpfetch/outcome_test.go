package httpfetch_test

import (
	"maps"
	"math"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

func TestEachStatusHasOneClassLiveAndInAFixture(t *testing.T) {
	const promises = "\noutcomes = { 304 = \"done\", 429 = \"not_taken\", 401 = \"refused\", 404 = \"unknown\" }"
	for _, c := range []struct {
		binding  string
		status   int
		outcome  effect.Outcome
		code     string
		deferred bool
	}{
		{post, 200, effect.Done, "", false},
		{post, 402, effect.Refused, "http.status.402", false},
		{post, 409, effect.Refused, "http.status.409", false},
		{keyed, 409, effect.Unknown, "http.status.409", false},
		{post, 401, effect.Refused, "http.credential.rejected", false},
		{post, 408, effect.Unknown, "http.status.408", true},
		{post, 425, effect.Unknown, "http.status.425", true},
		{post, 429, effect.Unknown, "http.status.429", true},
		{post, 500, effect.Unknown, "http.status.500", false},
		{get, 503, effect.Unknown, "http.status.503", false},
		{get, 999, effect.Unknown, "http.status.999", false},
		{get, 302, effect.Refused, "http.status.302", false},
		{post, 303, effect.Unknown, "http.status.303", false},
		{keyed, 307, effect.Unknown, "http.status.307", false},
		{get + "\nidempotent = false", 302, effect.Unknown, "http.status.302", false},
		{post, 410, effect.Done, "", false},
		{post + promises, 410, effect.Done, "", false},
		{post + promises, 429, effect.NotTaken, "http.status.429", false},
		{post + promises, 401, effect.Refused, "http.status.401", false},
		{post + promises, 404, effect.Unknown, "http.status.404", false},
	} {
		t.Run(strconv.Itoa(c.status), func(t *testing.T) {
			header := http.Header{"Location": {"/next"}, "Retry-After": {"7"}, "Content-Length": {"11"}, "Set-Cookie": {"a=b"}}
			p := serve(t, func(w http.ResponseWriter, r *http.Request) {
				maps.Copy(w.Header(), header)
				w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
				w.WriteHeader(c.status)
				ok(w, r)
			})
			a := newApp(t, local(p.URL)+`outcomes = { 410 = "done", 404 = "done" }`, c.binding, httpfetch.Env{})
			live := a.send("x")
			expect(t, live, c.outcome, c.code)
			if live.Deferred != c.deferred || (live.Rejected != "") != (c.code == "http.credential.rejected") ||
				(live.RetryAfter == 7*time.Second) == (c.outcome == effect.Done) || p.requests.Load() != 1 {
				t.Errorf("got %+v after %d requests", live, p.requests.Load())
			}

			fixture := httpfetch.Answer(a.freeze("x"), c.status, header, []byte(`{"id":"r1"}`), time.Now())
			for _, part := range []string{"request", "response", "egress.host"} {
				if field(live, part) == "" || field(live, part) != field(fixture, part) {
					t.Errorf("%s: live %s, fixture %s", part, field(live, part), field(fixture, part))
				}
			}
			live.Receipt, fixture.Receipt = nil, nil
			if diff := cmp.Diff(live, fixture); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatIsSafeToRepeat(t *testing.T) {
	const optionalKey = `request = { method = "DELETE", path = "/", idempotency_key = "${v?}" }`
	for binding, want := range map[string]effect.Safety{
		get:                            {Read: true, Repeatable: true},
		post:                           {},
		optionalKey:                    {},
		keyed:                          {Repeatable: true, Window: 2 * time.Hour},
		post + "\nidempotent = true":   {Repeatable: true},
		keyed + "\nidempotent = true":  {Repeatable: true},
		keyed + "\nidempotent = false": {},
		get + "\nidempotent = false":   {},
	} {
		req := newApp(t, example+"\nidempotency_window = \"2h\"", binding, httpfetch.Env{}).freeze("")
		if req.Safety != want || req.Tool != "http.fetch" || req.Resource != "api" {
			t.Errorf("%s: got %+v, want %+v", binding, req, want)
		}
	}
}

func TestRetryAfterIsNeverShorterThanAsked(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	req := newApp(t, example, get, httpfetch.Env{}).freeze("")
	for text, want := range map[string]time.Duration{
		"120":                               2 * time.Minute,
		" 1.5 ":                             1500 * time.Millisecond,
		"Wed, 02 Jan 2030 03:01:00 GMT":     time.Minute,
		"Wed, 2 Jan 2030 03:01:00 UTC":      time.Minute,
		"Wednesday, 02-Jan-30 03:01:00 GMT": time.Minute,
		"Wed Jan  2 03:01:00 2030":          time.Minute,
		"Wed, 02 Jan 2030 04:01:00 +0100":   time.Minute,
		"2030-01-02T03:01:00Z":              time.Minute,
		"Wed, 02 Jan 2030 02:00:00 GMT":     0,
		"Fri, 31 Dec 9999 23:59:59 GMT":     math.MaxInt64,
		"99999999999999999999999":           math.MaxInt64,
		"-5":                                0,
		"NaN":                               0,
		"1.2.3":                             0,
		"soon":                              0,
		"":                                  0,
	} {
		if got := httpfetch.Answer(req, 429, http.Header{"retry-after": {text}}, nil, now).RetryAfter; got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
	behind := http.Header{"Date": {"Wed, 02 Jan 2030 02:00:00 GMT"}, "Retry-After": {"Wed, 02 Jan 2030 02:00:30 GMT"}}
	if got := httpfetch.Answer(req, 503, behind, nil, now).RetryAfter; got != 30*time.Second {
		t.Errorf("from a provider whose clock is behind: got %v", got)
	}
}
