package main

import (
	"context"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/sink"
)

// browser asks a server for pages, with its token.
type browser struct{ url, token string }

func (s store) browser(server *command.Server) (browser, error) {
	token, err := os.ReadFile(filepath.Join(s.app, ".tarski", "token"))
	return browser{server.URL, strings.TrimSpace(string(token))}, err
}

// get returns a page, which must have the status 200, and the time until its last byte.
func (b browser) get(ctx context.Context, path string) (string, time.Duration, error) {
	began := time.Now()
	body, err := sink.Exchange(ctx, http.DefaultClient, b.url+path, sink.Bearer(b.token), nil)
	return string(body), time.Since(began), err
}

const pageTitle = "ms for a page"

func (s store) pages(ctx context.Context, r *report.Report, server *command.Server) error {
	b, err := s.browser(server)
	if err != nil {
		return err
	}
	metrics, took, err := b.get(ctx, "/metrics")
	if err != nil {
		return err
	}
	if want := fmt.Sprintf("\ntarski_effects_reconcile_required %d\n", parked); !strings.Contains(metrics, want) {
		return fmt.Errorf("/metrics lacks %q", want)
	}
	add(r, pageTitle, "/metrics", milliseconds(took), answerTarget)
	if err := b.crawl(ctx, r); err != nil {
		return err
	}
	mib, err := measure.Resident(ctx, server.PID)
	add(r, "Resident MiB", "after the pages", mib, 100)
	return err
}

var links = regexp.MustCompile(`<a [^>]*href="([^"]+)`)

// crawl times the first page of each kind that the console's links lead to.
func (b browser) crawl(ctx context.Context, r *report.Report) error {
	home := &url.URL{Path: "/"}
	seen := map[string]bool{kindOf(home): true}
	for todo := []*url.URL{home}; len(todo) > 0; todo = todo[1:] {
		page, took, err := b.get(ctx, todo[0].RequestURI())
		if err != nil {
			return err
		}
		add(r, pageTitle, kindOf(todo[0]), milliseconds(took), answerTarget)
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			to, err := todo[0].Parse(html.UnescapeString(link[1]))
			if err != nil {
				return err
			}
			if kind := kindOf(to); to.Host == "" && !seen[kind] {
				seen[kind], todo = true, append(todo, to)
			}
		}
	}
	return nil
}

// kindOf is an address without the values that only say which lineage, effect or row it is about.
func kindOf(u *url.URL) string {
	query := u.Query()
	keys := slices.Sorted(maps.Keys(query))
	if i := slices.Index(keys, "state"); i >= 0 {
		keys[i] += "=" + query.Get("state")
	}
	return strings.TrimSuffix(u.Path+"?"+strings.Join(keys, "&"), "?")
}
