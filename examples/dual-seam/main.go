// Dual-seam compares a warehouse's stock with what it should be. Looking leaves no trace, however
// often it is done. Only drift starts a durable repair, which reads again with the same tool.
//
// It is the whole tarski command line, and one command more:
//
//	dual-seam audit SKU COUNT
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

type item struct {
	SKU string `json:"sku"`
}

type stock struct {
	SKU   string `json:"sku"`
	Count int    `json:"count"`
}

var (
	readStock = tarski.ToolNamed[item, tarski.HTTPResponse]("read_stock")
	setStock  = tarski.ToolNamed[stock, tarski.HTTPResponse]("set_stock")
)

// repair trusts no transient read: what it acts on is in its log, so its replay decides the same.
var repair = tarski.NewWorkflow("repair", func(f *tarski.Flow, want stock) (string, error) {
	have, err := count(readStock.Execute(f, "read", item{want.SKU}))
	if err != nil {
		return "", err
	}
	if have == want.Count {
		return "already put right", nil
	}
	if _, err := setStock.Execute(f, "set", want); err != nil {
		return "", err
	}
	return fmt.Sprintf("repaired: %d is now %d", have, want.Count), nil
})

func audit(ctx context.Context, rt *tarski.Runtime, want stock) (string, error) {
	have, err := count(readStock.InvokeTransient(ctx, rt, item{want.SKU}))
	if err != nil {
		return "", err
	}
	if have == want.Count {
		return "no drift", nil
	}
	return repair.Run(ctx, rt, fmt.Sprint("repair:", time.Now().UnixNano()), want)
}

func count(response tarski.HTTPResponse, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	var body struct{ Count *int }
	if err := json.Unmarshal(response.JSON, &body); err != nil || body.Count == nil {
		return 0, fmt.Errorf("the warehouse gave no count: %.100q", response.Body)
	}
	return *body.Count, nil
}

func main() {
	if len(os.Args) != 4 || os.Args[1] != "audit" {
		cli.Main(repair)
	}
	if err := auditCommand(context.Background(), os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func auditCommand(ctx context.Context, sku, number string) error {
	want, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	rt, err := tarski.Open(ctx, tarski.Config{App: ".", Register: []tarski.Definition{repair}})
	if err != nil {
		return err
	}
	verdict, err := audit(ctx, rt, stock{sku, want})
	if err == nil {
		fmt.Println(verdict)
	}
	return errors.Join(err, rt.Close())
}
