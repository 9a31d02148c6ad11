package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarski/tarski"
)

type Order struct {
	ID    string `json:"id"`
	Cents int64  `json:"cents"`
}

type Receipt struct {
	Charge string `json:"charge"`
}

var ErrCardDeclined = errors.New("card declined")

var Charge = tarski.NewTool("charge", func(_ context.Context, o Order) (Receipt, error) {
	if o.Cents > 100_000 {
		return Receipt{}, ErrCardDeclined
	}
	fmt.Println("charging", o.ID)
	return Receipt{Charge: "ch-" + o.ID}, nil
}, tarski.Declaration{Mode: tarski.Journaled, Errors: []error{ErrCardDeclined}})

var Checkout = tarski.NewWorkflow("checkout", func(f *tarski.Flow, o Order) (Receipt, error) {
	return Charge.Execute(f, "charge-card", o)
})

// openExample opens a runtime that keeps nothing. A real program names a Store, or takes the default.
func openExample(definitions ...tarski.Definition) (context.Context, *tarski.Runtime) {
	ctx := context.Background()
	rt, err := tarski.Open(ctx, tarski.Config{Store: tarski.InMemory, Register: definitions})
	if err != nil {
		panic(err)
	}
	return ctx, rt
}

func ExampleWorkflow_Run() {
	ctx, rt := openExample(Charge, Checkout)
	defer rt.Close()

	for range 2 {
		fmt.Println(Checkout.Run(ctx, rt, "order-17", Order{ID: "17", Cents: 4200}))
	}
	_, err := Checkout.Run(ctx, rt, "order-18", Order{ID: "18", Cents: 900_000})
	fmt.Println(errors.Is(err, ErrCardDeclined))
	// Output:
	// charging 17
	// {ch-17} <nil>
	// {ch-17} <nil>
	// true
}

func ExampleTool_InvokeTransient() {
	lookup := tarski.NewTool("lookup", func(_ context.Context, id string) (Order, error) {
		return Order{ID: id, Cents: 4200}, nil
	}, tarski.Declaration{Mode: tarski.Ambient})
	ctx, rt := openExample(Charge, lookup)
	defer rt.Close()

	fmt.Println(lookup.InvokeTransient(ctx, rt, "17"))
	_, err := Charge.InvokeTransient(ctx, rt, Order{})
	fmt.Println(errors.As(err, new(*tarski.ModeViolationError)))
	// Output:
	// {17 4200} <nil>
	// true
}

func ExampleTool_Go() {
	quote := tarski.NewTool("quote", func(_ context.Context, carrier string) (int, error) {
		return 100 * len(carrier), nil
	}, tarski.Declaration{Idempotent: true})
	cheapest := tarski.NewWorkflow("cheapest", func(f *tarski.Flow, _ Order) (int, error) {
		post, courier := quote.Go(f, "post", "post"), quote.Go(f, "courier", "courier")
		a, errA := post.Get()
		b, errB := courier.Get()
		return min(a, b), errors.Join(errA, errB)
	})
	ctx, rt := openExample(quote, cheapest)
	defer rt.Close()

	fmt.Println(cheapest.Run(ctx, rt, "order-17", Order{}))
	// Output: 400 <nil>
}

func ExampleSignal_Wait() {
	approved := tarski.NewSignal[string]("approved")
	reviewed := tarski.NewWorkflow("reviewed", func(f *tarski.Flow, o Order) (Receipt, error) {
		if _, err := approved.Wait(f, "review-deadline", 48*time.Hour); err != nil {
			return Receipt{}, err // ErrTimeout, or ErrCancelled
		}
		return Checkout.Execute(f, "checkout", o) // a child workflow
	})
	ctx, rt := openExample(Charge, Checkout, reviewed)
	defer rt.Close()

	fmt.Println(reviewed.Start(ctx, rt, "order-17", Order{ID: "17"}))
	if err := approved.Send(ctx, rt, "order-17", "", "finance"); err != nil {
		panic(err)
	}
	fmt.Println(reviewed.Result(ctx, rt, "order-17"))
	// Output:
	// <nil>
	// charging 17
	// {ch-17} <nil>
}

func ExampleFlow_First() {
	approved, rejected := tarski.NewSignal[string]("approved"), tarski.NewSignal[string]("rejected")
	review := tarski.NewWorkflow("review", func(f *tarski.Flow, _ Order) (string, error) {
		winner := f.First(approved.Next(f), rejected.Next(f), f.After("deadline", 10*time.Millisecond))
		return []string{"approved", "rejected", "too late"}[winner], nil
	})
	ctx, rt := openExample(review)
	defer rt.Close()

	fmt.Println(review.Run(ctx, rt, "order-17", Order{}))
	// Output: too late <nil>
}

func ExampleFlow_Shield() {
	trial := tarski.NewWorkflow("trial", func(f *tarski.Flow, _ Order) (bool, error) {
		err := f.Sleep("trial-period", 30*24*time.Hour)
		if errors.Is(err, tarski.ErrCancelled) {
			f.Shield(func() {
				_, _ = tarski.Step(f, "close-account", tarski.Declaration{Idempotent: true}, func(context.Context) (int, error) {
					return fmt.Println("closing the account")
				})
			})
		}
		return err == nil, err
	})
	ctx, rt := openExample(trial)
	defer rt.Close()

	if err := errors.Join(trial.Start(ctx, rt, "trial-3", Order{}), rt.Cancel(ctx, "trial-3", "the customer left")); err != nil {
		panic(err)
	}
	_, err := trial.Result(ctx, rt, "trial-3")
	fmt.Println(errors.Is(err, tarski.ErrCancelled))
	// Output:
	// closing the account
	// true
}

func ExampleFlow_Patched() {
	checkout := tarski.NewWorkflow("checkout", func(f *tarski.Flow, o Order) (Receipt, error) {
		// Runs that were past this place before the deploy skip the new step.
		if f.Patched("cooling-off") {
			if err := f.Sleep("cooling-off", time.Millisecond); err != nil {
				return Receipt{}, err
			}
		}
		return Charge.Execute(f, "charge-card", o)
	})
	ctx, rt := openExample(Charge, checkout)
	defer rt.Close()

	fmt.Println(checkout.Run(ctx, rt, "order-17", Order{ID: "17"}))
	// Output:
	// charging 17
	// {ch-17} <nil>
}
