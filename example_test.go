package tarski_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing/fstest"

	"github.com/tarski/tarski"
)

const manifest = `
[[mappers]]
kind = "user.joined"
relation = "joined"
columns = { email = "email" }

[[mappers]]
kind = "effect.result"
intent = "intent.welcome"
relation = "welcomed"
columns = { email = "identity.email", message = "response.json.id" }

[capabilities]
http_clients = ["mail"]

[capabilities.intents."intent.welcome"]
capability = "http.fetch"
resource = "mail"
request = { method = "POST", path = "/send", json = { to = "$email" } }

[resources.http.mail]
base_url = %q
tls = "allow_http"
private_network = true
`

const rules = `
relation joined(email: text)
relation welcomed(email: text, message: text)
relation intent.welcome(email: text)

rule intent.welcome(email) :- joined(email).
`

// writeApp makes a temporary app that sends its mail to the given URL.
func writeApp(mailURL string) (dir string) {
	dir, err := os.MkdirTemp("", "welcome")
	if err == nil {
		err = os.CopyFS(dir, fstest.MapFS{
			"tarski.toml":         {Data: fmt.Appendf(nil, manifest, mailURL)},
			"ontology/welcome.dh": {Data: []byte(rules)},
		})
	}
	if err != nil {
		log.Fatal(err)
	}
	return dir
}

func Example() {
	mail := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Println("the provider got a request")
		fmt.Fprint(w, `{"id": "m-1"}`)
	}))
	defer mail.Close()
	dir := writeApp(mail.URL)
	defer os.RemoveAll(dir)

	ctx := context.Background()
	rt, err := tarski.Open(ctx, tarski.Config{App: dir})
	if err != nil {
		panic(err)
	}
	defer rt.Close()

	// The same user joins twice, and is welcomed once.
	for range 2 {
		joined := tarski.Observation{Kind: "user.joined", Payload: map[string]string{"email": "a@example.com"}}
		if _, err := rt.Append(ctx, "main", joined); err != nil {
			panic(err)
		}
	}
	if err := rt.Idle(ctx); err != nil {
		panic(err)
	}
	fmt.Println(rt.Facts(ctx, "main", "welcomed"))
	// Output:
	// the provider got a request
	// [map[email:a@example.com message:m-1]] <nil>
}
