package node

import (
	"context"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
)

// Signal sends a run a signal: an observation whose kind is the signal's name.
func (n *Node) Signal(ctx context.Context, name string, signal lineage.Observation, actor string) (lineage.Appended, error) {
	return atOwner(ctx, n, name, signalRequest{name, actor, signal})
}

type signalRequest struct {
	Lineage, Actor string
	Signal         lineage.Observation
}

func (signalRequest) kind() kind { return kind{name: "signal"} }

func (r signalRequest) run(ctx context.Context, n *Node) (result lineage.Appended, err error) {
	signal := r.Signal
	if err := n.authoriseJournaled(ctx, access.Need{Verb: access.Resume, Subject: signal.Kind, Lineage: r.Lineage}); err != nil {
		return result, err
	}
	if !app.CallableName().MatchString(signal.Kind) || len(signal.ID) > maxKeyLength {
		return result, diag.New("workflow.signal.invalid", "a signal's name is up to 128 letters, digits, _ . and -, and its id up to %d bytes", maxKeyLength)
	}
	if signal.Payload, err = vet(signal.Payload, nil); err != nil {
		return result, err
	}
	if n.signals != nil {
		signal.Fields = signal.Fields.With(n.signals(signal.Kind))
	}
	if err := signal.Fields.CheckSecrets(signal.Payload); err != nil {
		return result, err
	}
	_, err = n.changeRun(ctx, r.Lineage, func(l *lineage.Lineage) (err error) {
		result, err = l.Signal(signal, actorOf(ctx, r.Actor), n.now())
		return err
	})
	return result, err
}

// CancelRun asks a run to stop, and shows it afterwards.
func (n *Node) CancelRun(ctx context.Context, name string, by lineage.Operator) (lineage.RunView, error) {
	return atOwner(ctx, n, name, cancelRequest{name, by})
}

type cancelRequest struct {
	Lineage string
	By      lineage.Operator
}

func (cancelRequest) kind() kind { return kind{name: "cancel"} }

func (r cancelRequest) run(ctx context.Context, n *Node) (lineage.RunView, error) {
	if err := n.authoriseJournaled(ctx, access.Need{Verb: access.Cancel, Lineage: r.Lineage}); err != nil {
		return lineage.RunView{}, err
	}
	r.By.Actor = actorOf(ctx, r.By.Actor)
	return n.changeRun(ctx, r.Lineage, func(l *lineage.Lineage) error { return l.CancelRun(r.By, n.now()) })
}

func (n *Node) changeRun(ctx context.Context, name string, change func(*lineage.Lineage) error) (view lineage.RunView, err error) {
	if err := lineage.CheckName(name); err != nil {
		return view, err
	}
	err = n.writeFor(ctx, name, func(t *turn) (err error) {
		// A deadline that passed while nothing ran comes before what arrives now.
		if t.state.Run() != nil {
			t.state.Wake(n.now())
			t.drive()
		}
		if err = change(t.state); err == nil {
			t.drive()
			view, err = t.state.RunView()
		}
		return err
	})
	return view, err
}
