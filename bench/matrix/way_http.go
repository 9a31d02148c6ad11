package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

const httpAPI = "HTTP"

type overHTTP struct {
	url, token string
	client     *http.Client
	callers    int
}

// send is a GET if there is no body.
func (h overHTTP) send(ctx context.Context, path string, header http.Header, body []byte) ([]byte, error) {
	all := sink.Bearer(h.token)
	all.Set("Content-Type", "application/json")
	maps.Copy(all, header)
	return sink.Exchange(ctx, h.client, h.url+path, all, body)
}

func message(n int) string {
	m := sink.NewMessage(n)
	return fmt.Sprintf(`{"id":%q,"pad":%q}`, m.ID, m.Pad)
}

func observation(kind string, n int) []byte {
	return fmt.Appendf(nil, `{"kind":%q,"payload":%s}`+"\n", kind, message(n))
}

// pages counts the rows of every page.
func pages(page func(cursor string) (gjson.Result, error)) (rows int, err error) {
	for cursor := ""; ; {
		got, err := page(cursor)
		rows += int(got.Get("rows.#").Int())
		if cursor = got.Get("cursor").Str; err != nil || cursor == "" {
			return rows, err
		}
	}
}

func (h overHTTP) observe(ctx context.Context, kind string, n int) error {
	return measure.Each(ctx, h.callers, 0, n, func(ctx context.Context, i int) error {
		_, err := h.send(ctx, "/v1/lineages/main/observations", nil, observation(kind, i))
		return err
	})
}

func (h overHTTP) count(ctx context.Context, relation string) (int, error) {
	return pages(func(cursor string) (gjson.Result, error) {
		page, err := h.send(ctx, "/v1/lineages/main/facts/"+relation+"?cursor="+url.QueryEscape(cursor), nil, nil)
		return gjson.ParseBytes(page), err
	})
}

func (h overHTTP) why(ctx context.Context, fact string) (string, error) {
	proof, err := h.send(ctx, "/v1/why?lineage=main&subject="+url.QueryEscape(fact), nil, nil)
	return string(proof), err
}

func output(answer []byte, err error) (int, error) {
	n := gjson.GetBytes(answer, "output.n")
	if err == nil && !n.Exists() {
		err = fmt.Errorf("there is no output in %s", answer)
	}
	return int(n.Int()), err
}

func (h overHTTP) call(ctx context.Context, tool string, n int) (int, error) {
	return output(h.send(ctx, "/v1/tools/"+tool+"/call", nil, fmt.Appendf(nil, `{"input":{"n":%d}}`, n)))
}

func (h overHTTP) run(ctx context.Context, n int) (int, error) {
	return output(h.send(ctx, "/v1/workflows/posts/start", nil, fmt.Appendf(nil, `{"lineage":%q,"input":{"n":%d},"wait":true}`, runName(n), n)))
}

func (h overHTTP) blob(ctx context.Context, content []byte) ([]byte, error) {
	name, err := h.send(ctx, "/v1/blobs", http.Header{"Content-Type": {"application/octet-stream"}}, content)
	if err != nil {
		return nil, err
	}
	return h.send(ctx, "/v1/blobs/"+gjson.GetBytes(name, "ref").Str, nil, nil)
}
