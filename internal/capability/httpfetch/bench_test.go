package httpfetch_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/effect"
)

// BenchmarkPost sets a whole effect (gate, freeze, attempt, receipt) beside a bare net/http POST.
func BenchmarkPost(b *testing.B) {
	p := serve(b, ok)
	text := strings.Repeat("x", 92)
	run := func(name string, post func() bool) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if !post() {
						b.Error("the request failed")
					}
				}
			})
		})
	}

	a := newApp(b, local(p.URL)+`credential_ref = "KEY"`, post, variables(map[string]string{"KEY": "sk_test_0123456789abcdef"}))
	run("tarski", func() bool { return a.Gate("api", "acme").Code == "" && a.send(text).Outcome == effect.Done })

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	run("net/http", func() bool {
		resp, err := client.Post(p.URL, "application/json", strings.NewReader(`{"v":"`+text+`"}`))
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		_, err = io.ReadAll(resp.Body)
		return err == nil
	})
}
