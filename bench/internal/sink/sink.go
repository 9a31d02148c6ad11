// Package sink is the loopback provider that every contender posts to. It checks that each operation
// arrives exactly once, and knows nothing of who sent it.
package sink

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// BodySize is the size of every request's body.
	BodySize = 100
	idDigits = 8
)

// Delay is how long every sink takes to answer. It is set once, before any starts.
var Delay time.Duration

var pad = strings.Repeat("x", BodySize-idDigits-len(`{"id":"","pad":""}`))

// Message is what an operation submits, and as JSON what it must post.
type Message struct {
	ID  string `json:"id"`
	Pad string `json:"pad"`
}

// NewMessage returns the message of operation n.
func NewMessage(n int) Message { return Message{ID: fmt.Sprintf("%0*d", idDigits, n), Pad: pad} }

// Receipt returns the value of "receipt" in the sink's answer to the message with this id.
func Receipt(id string) string { return "r-" + id }

// Sink is a running provider.
type Sink struct {
	*httptest.Server
	// Arrivals has the time at which a request was read. It holds one, and drops those that come while it is full.
	Arrivals chan time.Time

	received  []atomic.Int32
	malformed atomic.Int64
	each      func()
}

// Start returns a sink that expects operations 0 to operations-1.
func Start(operations int) *Sink { return Watch(operations, func() {}) }

// Watch is Start for a sink that calls each on every arrival.
func Watch(operations int, each func()) *Sink {
	s := &Sink{each: each, Arrivals: make(chan time.Time, 1), received: make([]atomic.Int32, operations)}
	s.Server = httptest.NewServer(http.HandlerFunc(s.receive))
	return s
}

func (s *Sink) receive(w http.ResponseWriter, r *http.Request) {
	var body [BodySize + 1]byte
	size, _ := io.ReadFull(r.Body, body[:]) // the size says whether it went well
	_, rest, _ := bytes.Cut(body[:size], []byte(`"id":"`))
	id := string(rest[:min(len(rest), idDigits)])
	n, err := strconv.Atoi(id)
	if err != nil || n < 0 || n >= len(s.received) || size != BodySize || r.Method != http.MethodPost {
		s.malformed.Add(1)
		http.Error(w, "not a message", http.StatusBadRequest)
		return
	}
	s.received[n].Add(1)
	s.each()
	select {
	case s.Arrivals <- time.Now():
	default:
	}
	time.Sleep(Delay)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"receipt":"`+Receipt(id)+`"}`) // a sender that misses it fails its own check
}

// Has reports whether operation n has arrived.
func (s *Sink) Has(n int) bool { return s.received[n].Load() > 0 }

// Verify reports any operation that did not arrive exactly once.
func (s *Sink) Verify() error { return s.verify(1) }

// VerifyNoRepeats is Verify for a trial that ends with operations still queued.
func (s *Sink) VerifyNoRepeats() error { return s.verify(0) }

func (s *Sink) verify(least int32) error {
	if n := s.malformed.Load(); n > 0 {
		return fmt.Errorf("%d requests were not a POST of one %d-byte message", n, BodySize)
	}
	for n := range s.received {
		if times := s.received[n].Load(); times < least || times > 1 {
			return fmt.Errorf("operation %d reached the sink %d times", n, times)
		}
	}
	return nil
}

// Client returns an HTTP client that keeps a connection open for each of so many concurrent requests.
func Client(connections int) *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
}

// Post sends a JSON body, with a bearer token unless that is empty, and requires a 2xx.
func Post(ctx context.Context, client *http.Client, url, token string, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		detail, _ := io.ReadAll(response.Body) // the status is the error
		return fmt.Errorf("POST %s: %s: %s", url, response.Status, detail)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
