package sim

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tarski/tarski"
)

// named is the input of every tool and workflow.
type named struct {
	Name string `json:"name"`
}

var (
	errDeclined = errors.New("declined")
	approved    = tarski.NewSignal[bool](approval)
)

const checkout, approval = "checkout", "approved"

// firstStep is, by version, the tool that a checkout begins with. The other version has it second.
var firstStep = [2]string{"reserve", "charge"}

// code returns the Go tools and workflows of a process.
func (p *process) code() []tarski.Definition {
	delivery := tarski.NewWorkflow("delivery", func(f *tarski.Flow, in named) (named, error) {
		_, err := tarski.ToolNamed[named, struct{}]("ship").Execute(f, "ship", in)
		return in, err
	})
	step := func(f *tarski.Flow, tool string, in named) error {
		_, err := tarski.ToolNamed[named, struct{}](tool).Execute(f, tool, in)
		return err
	}
	parent := tarski.NewWorkflow(checkout, func(f *tarski.Flow, in named) (named, error) {
		if err := step(f, firstStep[p.version], in); err != nil {
			return in, err
		}
		if err := f.Sleep("cool-off", 500*time.Millisecond); err != nil {
			return in, err
		}
		if _, err := approved.Wait(f, "approval", 2*time.Second); err != nil && !errors.Is(err, tarski.ErrTimeout) {
			return in, err
		}
		child := delivery.Go(f, "deliver", in)
		if err := step(f, firstStep[1-p.version], in); err != nil {
			return in, err
		}
		return child.Get()
	})
	return []tarski.Definition{p.tool(routes["reserve"]), p.tool(routes["charge"]), delivery, parent}
}

// tool is a Go tool that has a client of its own for the provider.
func (p *process) tool(r *route) tarski.Definition {
	declaration := tarski.Declaration{Idempotent: r.class == idempotent, Errors: []error{errDeclined}, MaxAttempts: 4}
	return tarski.NewTool(r.name, func(ctx context.Context, in named) (none struct{}, err error) {
		if err := p.connect(); err != nil {
			return none, tarski.NotTaken(err)
		}
		sent, err := p.send(errand{r, in.Name}, tarski.Key(ctx), "", time.Now().Add(timeout))
		if err == nil {
			err = sent.await()
		}
		switch {
		case err != nil || sent.status == http.StatusOK:
			return none, err
		case sent.status == http.StatusBadRequest:
			return none, errDeclined
		}
		return none, errors.New(http.StatusText(sent.status))
	}, declaration)
}
