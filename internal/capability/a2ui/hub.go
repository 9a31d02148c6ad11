package a2ui

import (
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// maxClients bounds the clients of one lineage.
const maxClients = 16

// Hub has the clients that are connected, and the calls that await their answers. The zero Hub is ready.
type Hub struct {
	mu      sync.Mutex
	clients map[string][]*Client
	awaited map[string]*awaited
}

// Client is one connection to one lineage.
type Client struct {
	hub                *Hub
	lineage, principal string
	calls              chan []byte
	gone               chan struct{}
}

type awaited struct {
	client *Client
	// result is set when given is closed.
	given  chan struct{}
	result *effect.Result
}

// Connect adds a client, which gets the lineage's calls for as long as it is the newest.
func (h *Hub) Connect(lineage, principal string) (*Client, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.clients == nil {
		h.clients, h.awaited = map[string][]*Client{}, map[string]*awaited{}
	}
	if len(h.clients[lineage]) >= maxClients {
		return nil, diag.New("a2ui.client.too_many", "%s already has %d clients", lineage, maxClients).WithClass(diag.Busy)
	}
	c := &Client{hub: h, lineage: lineage, principal: principal, calls: make(chan []byte), gone: make(chan struct{})}
	h.clients[lineage] = append(h.clients[lineage], c)
	return c, nil
}

// Calls yields messages of one line. One that is received counts as delivered.
func (c *Client) Calls() <-chan []byte { return c.calls }

// Close disconnects the client. Call it once.
func (c *Client) Close() {
	h := c.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	close(c.gone)
	if h.clients[c.lineage] = slices.DeleteFunc(h.clients[c.lineage], func(other *Client) bool { return other == c }); len(h.clients[c.lineage]) == 0 {
		delete(h.clients, c.lineage)
	}
}

func (h *Hub) expect(call effect.Call) (*Client, *awaited) {
	h.mu.Lock()
	defer h.mu.Unlock()
	clients := h.clients[call.Lineage]
	if len(clients) == 0 {
		return nil, nil
	}
	a := &awaited{client: clients[len(clients)-1], given: make(chan struct{})}
	h.awaited[call.Effect] = a
	return a.client, a
}

// settle ends the wait. An answer that was taken always counts, however close it came to a timeout.
func (h *Hub) settle(id string, a *awaited, otherwise effect.Result) effect.Result {
	h.mu.Lock()
	defer h.mu.Unlock()
	if a.result != nil {
		return *a.result
	}
	delete(h.awaited, id)
	return otherwise
}

// Answer takes a client's message, and returns the effect that it answers. Only the principal that
// was given the call can answer it.
func (h *Hub) Answer(lineage, principal string, message []byte) (string, error) {
	id, result, err := readAnswer(message)
	if err != nil {
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	a := h.awaited[id]
	if a == nil || a.client.lineage != lineage || a.client.principal != principal {
		return "", diag.New("a2ui.call.unknown", "no call %.100q awaits your answer", id).WithClass(diag.NotFound).
			WithHint("one that timed out is parked: tarski reconcile inspect")
	}
	delete(h.awaited, id)
	a.result = &result
	close(a.given)
	return id, nil
}
