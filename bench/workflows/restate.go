package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

// restateContender runs the job as a service's handler, Restate's lightest durable execution. Unlike
// its workflows, and the other contenders' runs, that has no name to be deduplicated by.
type restateContender struct {
	job
	server   restateServer
	endpoint *httptest.Server
	callers  *http.Client
}

func (o *options) startRestate(ctx context.Context, j job) (measure.Contender, error) {
	r := &restateContender{job: j, callers: sink.Client(o.callers)}
	handler, err := server.NewRestate().
		WithLogger(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}), true).
		Bind(restate.NewService("Bench").Handler("posts", restate.NewServiceHandler(r.posts))).
		Bind(restate.NewService("Ready").Handler("echo", restate.NewServiceHandler(func(_ restate.Context, n int) (int, error) { return n, nil }))).
		Handler()
	if err != nil {
		return nil, err
	}
	r.endpoint = httptest.NewUnstartedServer(handler)
	r.endpoint.Config.Protocols = new(http.Protocols)
	r.endpoint.Config.Protocols.SetUnencryptedHTTP2(true)
	r.endpoint.Start()
	if err := r.deploy(ctx, o.Folder); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *restateContender) deploy(ctx context.Context, parent string) error {
	if err := r.server.start(ctx, parent); err != nil {
		return err
	}
	if err := r.server.await(ctx, func() error {
		return sink.Post(ctx, r.callers, r.server.admin+"/deployments", "", map[string]string{"uri": r.endpoint.URL})
	}); err != nil {
		return err
	}
	return r.server.await(ctx, func() error { return r.call(ctx, r.server.ingress+"/Ready/echo", 1, new(int)) })
}

func (r *restateContender) posts(ctx restate.Context, n int) (int, error) {
	return r.workflow(n, func(name string, message int) (int, error) {
		return restate.Run(ctx, func(ctx restate.RunContext) (int, error) { return r.post(ctx, message) }, restate.WithName(name))
	})
}

func (r *restateContender) call(ctx context.Context, url string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := r.callers.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("POST %s: %s: %s", url, response.Status, body), err)
	}
	return json.Unmarshal(body, out)
}

func (r *restateContender) Submit(ctx context.Context, n int) error {
	var got int
	err := r.call(ctx, r.server.ingress+"/Bench/posts", n, &got)
	return r.check(n, got, err)
}

func (r *restateContender) Verify(ctx context.Context, total int) error {
	const query = "SELECT count(*) AS runs FROM sys_invocation WHERE target_service_name = 'Bench' AND completion_result = 'success'"
	var answer struct{ Rows [1]struct{ Runs int } }
	err := r.call(ctx, r.server.admin+"/query", map[string]string{"query": query}, &answer)
	if runs := answer.Rows[0].Runs; err == nil && runs != total {
		return fmt.Errorf("%d of %d invocations are recorded as successes", runs, total)
	}
	return err
}

func (r *restateContender) Close() error {
	r.callers.CloseIdleConnections()
	defer r.endpoint.Close()
	return r.server.stop()
}
