package standin_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/command/standin"
)

func TestTheStandInPaysRepeatsAndHonoursAVoid(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	provider, served := &standin.Provider{}, make(chan error)
	go func() { served <- provider.Serve(ctx, listener) }()

	for _, step := range []struct{ token, method, path, body, want string }{
		{"", "POST", "refunds", `{"order": "a", "amount": 1}`, "401"},
		{"t", "POST", "refunds", `{"order": "a"}`, "400"},
		{"t", "POST", "refunds", `{"order": "a", "amount": 1}`, `201 {"id":"re_1"`},
		{"t", "POST", "refunds", `{"order": "a", "amount": 1}`, `201 {"id":"re_2"`},
		{"t", "POST", "refunds", `{"order": "b-declined", "amount": 1}`, "402"},
		{"t", "POST", "refunds", `{"order": "c-lost", "amount": 1, "reference": "c"}`, "no answer"},
		{"t", "GET", "refunds?reference=c", "", `200 {"refunds":[{"id":"re_3"`},
		{"t", "PUT", "voids/c", "", `200 {"id":"re_3","reference":"c","status":"paid"}`},
		{"t", "POST", "refunds", `{"order": "d-dropped", "amount": 1, "reference": "d"}`, "no answer"},
		{"t", "GET", "refunds?reference=d", "", `200 {"refunds":[]}`},
		{"t", "PUT", "voids/d", "", `200 {"reference":"d","status":"void"}`},
		{"t", "POST", "refunds", `{"order": "d", "amount": 1, "reference": "d"}`, "409"},
	} {
		request, err := http.NewRequest(step.method, fmt.Sprintf("http://%s/v1/%s", listener.Addr(), step.path), strings.NewReader(step.body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+step.token)
		got := "no answer"
		if response, err := http.DefaultClient.Do(request); err == nil {
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			got = fmt.Sprintf("%d %s", response.StatusCode, body)
		}
		if !strings.HasPrefix(got, step.want) {
			t.Errorf("%s %s %s: got %s, want %s", step.method, step.path, step.body, got, step.want)
		}
	}
	if stop(); <-served != nil || len(provider.Refunds()) != 3 {
		t.Errorf("it did not stop cleanly with three payments: %v", provider.Refunds())
	}
}
