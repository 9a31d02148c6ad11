package httpfetch_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

const (
	inField = "credential_ref = \"KEY\"\ncredential_field = \"key\"\n"
	anyBody = `request = { method = "POST", path = "/", body = "$v" }`
)

func TestACredentialInTheBodyIsSentAndNeverKept(t *testing.T) {
	seen := make(chan string, 1)
	p := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- r.Header.Get("Authorization") + string(body)
		_, _ = w.Write(body)
	})
	a := newApp(t, local(p.URL)+inField, anyBody, variables(map[string]string{"KEY": `hunter2"1234`}))
	for body, want := range map[string]string{
		`{"a":{"key":1}}`: `{"key":"hunter2\"1234","a":{"key":1}}`,
		"{ \n}":           `{"key":"hunter2\"1234"}`,
	} {
		result := a.send(body)
		expect(t, result, effect.Done, "")
		if got := <-seen; got != want || strings.Contains(string(result.Receipt), "hunter2") {
			t.Errorf("sent %s, want %s; kept %s", got, want, result.Receipt)
		}
	}
}

func TestABodyWithNoRoomForTheCredentialIsNotSent(t *testing.T) {
	p := serve(t, ok)
	_, binder, _ := load(t, local(p.URL)+inField, anyBody, columns)
	env := variables(map[string]string{"KEY": "hunter2"})
	before, after := newApp(t, local(p.URL), anyBody, env), newApp(t, local(p.URL)+inField, anyBody, env)
	for _, body := range []string{"", "[]", "{", `{"key":1}`, `{"k\u0065y":1}`} {
		if _, err := binder.Freeze(args(body)); diag.Code(err) != "http.request.invalid" {
			t.Errorf("%q: got %v", body, err)
		}
		expect(t, after.attempt(t.Context(), before.freeze(body)), effect.Refused, "http.resource.changed")
	}
}
