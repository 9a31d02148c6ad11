package showcase

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const actor = "shop"

type parcel struct {
	Order string `json:"order"`
}

var returned = tarski.NewSignal[struct{}]("returned")

// exchange sends a replacement once the signal "returned" says that the parcel is back.
var exchange = tarski.NewWorkflow("exchange", func(f *tarski.Flow, p parcel) (string, error) {
	step := func(name, result string) (string, error) {
		return tarski.Step(f, name, tarski.Declaration{Idempotent: true}, func(context.Context) (string, error) { return result, nil })
	}
	if _, err := step("print-label", "label for "+p.Order); err != nil {
		return "", err
	}
	if _, err := returned.Wait(f, "await-parcel", 14*24*time.Hour); err != nil {
		return "", err
	}
	return step("ship-replacement", "replacement for "+p.Order)
})

func request(order, customer string, cents int) lineage.Observation {
	return lineage.Observation{Kind: "refund.requested", Payload: fmt.Appendf(nil, `{"order": %q, "customer": %q, "cents": %d}`, order, customer, cents)}
}

// populate returns once all that it set going has come to rest.
func populate(ctx context.Context, n *node.Node) error {
	var errs []error
	// The second dispute lacks its order, and is quarantined.
	for _, body := range []string{`{"order":"o-1046"}`, `{"case":"d-77"}`} {
		_, err := n.Receive(ctx, n.App().Webhooks["bank"], node.Delivery{Payload: []byte(body)})
		errs = append(errs, err)
	}
	_, err := n.Append(ctx, node.DefaultLineage, actor, []lineage.Observation{
		request("o-1041", "c-17", 2500), request("o-1042-lost", "c-17", 7500), request("o-1043-declined", "c-20", 900),
		request("o-1044-dropped", "c-31", 4200), request("o-1045", "c-8", 18000), request("o-1046", "c-52", 6400), request("o-1047", "c-64", 32000),
	})
	errs = append(errs, err)
	for _, order := range []string{"o-1038", "o-1039"} {
		_, err := n.StartRun(ctx, node.Start{Workflow: "exchange", Lineage: "exchange-" + order, Input: fmt.Appendf(nil, `{"order": %q}`, order), Actor: actor})
		errs = append(errs, err)
	}
	return errors.Join(append(errs, n.Idle(ctx, 0))...)
}

// trade sends refunds in uneven bursts, so that the queue has something to plot. It stops sending
// after a while, so that a forgotten demo does not fill a disk, and returns when ctx ends.
func trade(ctx context.Context, n *node.Node) error {
	const most = 10_000
	for sent := 0; sent < most; {
		var burst []lineage.Observation
		for range 1 + rand.N(5)*rand.N(8) {
			sent++
			burst = append(burst, request(fmt.Sprint("w-", sent), fmt.Sprint("c-", 100+sent), 100*(1+rand.N(90))))
		}
		if _, err := n.Append(ctx, []string{"web:eu", "web:us"}[sent%2], actor, burst); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(300*time.Millisecond + rand.N(time.Second)):
		}
	}
	<-ctx.Done()
	return nil
}
