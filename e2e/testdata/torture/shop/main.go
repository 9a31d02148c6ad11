// Shop is a user's binary whose workflow does for an order what the rules beside it do.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

type order struct {
	Name string `json:"name"`
}

type answer struct {
	Receipt string `json:"receipt"`
}

var errDeclined = errors.New("declined")

// client opens a connection for each request, because net/http resends on one that it has reused.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func tool(verb, method string, idempotent bool) *tarski.Tool[order, answer] {
	return tarski.NewTool(verb, func(ctx context.Context, o order) (a answer, err error) {
		request, err := http.NewRequestWithContext(ctx, method, os.Getenv("PROVIDER_URL")+"/"+verb+"/"+o.Name, nil)
		if err != nil {
			return a, err
		}
		request.Header.Set("Authorization", "Bearer "+os.Getenv("PROVIDER_TOKEN"))
		request.Header.Set("Effect", tarski.Key(ctx))
		if idempotent {
			request.Header.Set("Idempotency-Key", tarski.Key(ctx))
		}
		response, err := client.Do(request)
		if err != nil {
			return a, err
		}
		defer response.Body.Close()
		switch response.StatusCode {
		case http.StatusOK:
			return a, json.NewDecoder(response.Body).Decode(&a)
		case http.StatusPaymentRequired:
			return a, errDeclined
		}
		return a, fmt.Errorf("the provider answered %s", response.Status)
	}, tarski.Declaration{Idempotent: idempotent, Errors: []error{errDeclined}})
}

func main() {
	look, book := tool("look", "GET", true), tool("book", "POST", true)
	pay, notify := tool("pay", "POST", false), tool("notify", "POST", false)
	packed := tarski.NewSignal[struct{}]("packed")

	ship := tarski.NewWorkflow("ship", func(f *tarski.Flow, o order) (sent bool, err error) {
		if err := f.Sleep("wait", 300*time.Millisecond); err != nil {
			return false, err
		}
		_, err = notify.Execute(f, "notify", o)
		return err == nil, nil
	})
	checkout := tarski.NewWorkflow("checkout", func(f *tarski.Flow, o order) (receipt string, err error) {
		booking := book.Go(f, "book", o)
		if _, err := look.Execute(f, "look", o); err != nil {
			return "", err
		}
		paid, _ := pay.Execute(f, "pay", o) // one that failed leaves no receipt
		if _, err := booking.Get(); err != nil {
			return "", err
		}
		if _, err := packed.Next(f).Get(); err != nil {
			return "", err
		}
		_, err = ship.Execute(f, "ship", o)
		return paid.Receipt, err
	})
	cli.Main(look, book, pay, notify, ship, checkout)
}
