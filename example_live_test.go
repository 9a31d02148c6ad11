package tarski_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/tarski/tarski"
)

func ExampleRuntime_FollowFacts() {
	mail := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id": "m-1"}`) }))
	defer mail.Close()
	dir := writeApp(mail.URL)
	defer os.RemoveAll(dir)

	ctx := context.Background()
	rt, err := tarski.Open(ctx, tarski.Config{App: dir})
	if err != nil {
		panic(err)
	}
	defer rt.Close()

	for change, err := range rt.FollowFacts(ctx, "main", "welcomed") {
		if err != nil {
			panic(err)
		}
		if !change.Snapshot {
			fmt.Println("added:", change.Added)
			break
		}
		fmt.Println("at first:", change.Added)
		joined := tarski.Observation{Kind: "user.joined", Payload: map[string]string{"email": "a@example.com"}}
		if _, err := rt.Append(ctx, "main", joined); err != nil {
			panic(err)
		}
	}
	// Output:
	// at first: []
	// added: [map[email:a@example.com message:m-1]]
}

func ExampleRuntime_FollowLog() {
	ctx := context.Background()
	rt, err := tarski.Open(ctx, tarski.Config{Store: tarski.InMemory})
	if err != nil {
		panic(err)
	}
	defer rt.Close()

	for n := range 3 {
		if _, err := rt.Append(ctx, "main", tarski.Observation{Kind: "counted", Payload: n}); err != nil {
			panic(err)
		}
	}
	// Whoever has dealt with the first two heads goes on from there.
	for record, err := range rt.FollowLog(ctx, "main", 2) {
		if err != nil {
			fmt.Println(tarski.ErrorCode(err))
			break
		}
		fmt.Println(record.Head, record.Kind, string(record.Payload))
		if record.Head == 4 {
			go rt.Close()
		}
	}
	// Output:
	// 3 counted 1
	// 4 counted 2
	// runtime.closed
}
