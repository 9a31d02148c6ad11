package node

import (
	"context"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/a2ui"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/lineage"
)

// Client is a connected A2UI client.
type Client interface {
	// Calls yields messages of one line. One that is received counts as delivered. It is closed if
	// the client has been cut off from its lineage's owner.
	Calls() <-chan []byte
	Close()
}

// ConnectClient has a lineage's A2UI calls go to the caller, until it closes the client. It writes nothing.
func (n *Node) ConnectClient(ctx context.Context, name string) (Client, error) {
	if n.member == nil {
		return n.connectClientHere(ctx, name)
	}
	ctx, cancel := context.WithCancel(ctx)
	c := relayedClient{make(chan []byte), cancel}
	connected := make(chan error, 1)
	report := func(err error) {
		select {
		case connected <- err:
		default:
		}
	}
	go func() {
		defer close(c.calls)
		report(fromOwner(ctx, n, name, func() clientRequest { return clientRequest{name} }, func(message []byte) bool {
			if len(message) == 0 {
				report(nil)
				return true
			}
			select {
			case c.calls <- message:
			case <-ctx.Done():
			}
			return ctx.Err() == nil
		}))
	}()
	err := <-connected
	if err != nil {
		cancel()
	}
	return c, err
}

func (n *Node) connectClientHere(ctx context.Context, name string) (*a2ui.Client, error) {
	if err := authorise(ctx, access.Resume, name); err != nil {
		return nil, err
	}
	if err := lineage.CheckName(name); err != nil {
		return nil, err
	}
	return n.remotes.clients.Connect(name, Caller(ctx).Name)
}

type relayedClient struct {
	calls  chan []byte
	cancel context.CancelFunc
}

func (c relayedClient) Calls() <-chan []byte { return c.calls }
func (c relayedClient) Close()               { c.cancel() }

// clientRequest yields an empty message once it is connected, and then the calls.
type clientRequest struct{ Lineage string }

func (clientRequest) kind() kind { return kind{"client", true} }

func (r clientRequest) run(ctx context.Context, n *Node, yield func([]byte) bool) error {
	client, err := n.connectClientHere(ctx, r.Lineage)
	if err != nil {
		return err
	}
	defer client.Close()
	tenure := n.tenureOf(r.Lineage)
	for message := []byte(nil); yield(message); {
		select {
		case message = <-client.Calls():
		case <-tenure.Over():
			return cluster.Moved()
		case <-n.stopping.Done():
			return errClosed()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errLeft
}

// AnswerCall takes an A2UI client's answer, and returns once it is on disk.
func (n *Node) AnswerCall(ctx context.Context, name string, message []byte) error {
	_, err := atOwner(ctx, n, name, answerRequest{name, message})
	return err
}

type answerRequest struct {
	Lineage string
	Message []byte
}

func (answerRequest) kind() kind { return kind{name: "answer"} }

func (r answerRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	if err := authorise(ctx, access.Resume, r.Lineage); err != nil {
		return struct{}{}, err
	}
	id, err := n.remotes.clients.Answer(r.Lineage, Caller(ctx).Name, r.Message)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, n.await(ctx, r.Lineage, func(*turn) (string, error) { return id, nil }, func(h *handle) bool {
		answer, _ := h.state.Answer(id)
		return answer.Head != 0 || answer.Stuck
	})
}
