package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
)

// browser asks a server for pages, with its token.
type browser struct{ url, token string }

func (s store) browser(server *command.Server) (browser, error) {
	token, err := os.ReadFile(filepath.Join(s.app, ".tarski", "token"))
	return browser{server.URL, strings.TrimSpace(string(token))}, err
}

// get returns a page, which must have the status 200, and the time until its last byte.
func (b browser) get(ctx context.Context, path string) (string, time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.url+path, nil)
	if err != nil {
		return "", 0, err
	}
	request.Header.Set("Authorization", "Bearer "+b.token)
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.500s", path, response.Status, body)
	}
	return string(body), time.Since(began), err
}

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
	add(r, "ms for a page", "/metrics", milliseconds(took), answerTarget)
	mib, err := measure.Resident(ctx, server.PID)
	add(r, "Resident MiB", "after the pages", mib, 100)
	return err
}
