package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/bench/internal/everything"
	"github.com/tarski/tarski/bench/internal/sink"
)

const (
	// window bounds the messages that are submitted and not yet at the sink, so that a backlog does not
	// pass for speed or for a leak.
	window = 512
	// fastest is more messages a second than two cores can post.
	fastest = 100_000
)

// load gives each operation a lineage of its own, which then finishes.
type load struct {
	provider           *sink.Sink
	room               chan struct{}
	numbered, received atomic.Int64

	url, token string
	client     *http.Client
}

func newLoad(length time.Duration) *load {
	l := &load{room: make(chan struct{}, window)}
	l.provider = sink.Watch(int((length+time.Second).Seconds()*fastest), func() {
		l.received.Add(1)
		select {
		case <-l.room:
		default: // a repeat, which the sink reports
		}
	})
	return l
}

// run applies the load for as long as watch takes, and then verifies it.
func (l *load) run(ctx context.Context, url, token string, callers int, watch func(context.Context) error) error {
	l.url, l.token, l.client = url, strings.TrimSpace(token), sink.Client(callers+1)
	group, failing := errgroup.WithContext(ctx)
	going, stop := context.WithCancel(failing)
	for caller := range callers {
		group.Go(func() (err error) {
			for i := caller; err == nil && going.Err() == nil; i++ {
				err = l.operate(failing, i)
			}
			return err
		})
	}
	watched := watch(going)
	stop()
	if err := cmp.Or(group.Wait(), watched); err != nil {
		return err
	}
	err := sink.Post(ctx, l.client, l.url+"/v1/idle", l.token, map[string]string{"within": "1s"})
	if sent, got := l.numbered.Load(), l.received.Load(); sent != got {
		err = errors.Join(err, fmt.Errorf("%d messages were submitted, and %d arrived", sent, got))
	}
	return errors.Join(err, l.provider.VerifyNoRepeats())
}

// operate is, of every eight: a workflow, a journaled call, a timer, and five effects from rules.
func (l *load) operate(ctx context.Context, i int) error {
	type observation struct {
		Kind    string       `json:"kind"`
		ID      string       `json:"id"`
		Payload sink.Message `json:"payload"`
	}
	type request struct {
		Lineage string            `json:"lineage"`
		Input   everything.Number `json:"input"`
	}
	posts := 1
	if i%8 == 0 {
		posts = everything.Steps
	}
	for range posts {
		select {
		case l.room <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	n := int(l.numbered.Add(int64(posts))) - posts
	lineage, message := fmt.Sprint("order:", n), sink.NewMessage(n)
	observations := []observation{{"message.submitted", "m", message}}
	switch i % 8 {
	case 0:
		return sink.Post(ctx, l.client, l.url+"/v1/workflows/posts/start", l.token, request{lineage, everything.Number{N: n}})
	case 1:
		return sink.Post(ctx, l.client, l.url+"/v1/tools/post/call", l.token, request{lineage, everything.Number{N: n}})
	case 2:
		observations = append(observations, observation{"reminder.set", "r", message})
	}
	return sink.Post(ctx, l.client, l.url+"/v1/lineages/"+lineage+"/observations", l.token, observations)
}

// look does what a monitor and an open console do.
func (l *load) look(ctx context.Context) error {
	for _, path := range []string{"/metrics", "/"} {
		if _, err := sink.Exchange(ctx, l.client, l.url+path, sink.Bearer(l.token), nil); err != nil {
			return err
		}
	}
	return nil
}
