package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/report"
)

// list is a command, with a pattern that a right answer has.
type list struct{ args, shows string }

// Where nothing matches the
// command must say so, or that it has not searched everything.
var lists = []list{
	{"lineage list", "order-0-run"},
	{"lineage list --prefix stuck", "stuck-9"},
	{"lineage list --json --limit 100", `"name":"order-0"`},
	{"effects list", "succeeded"},
	{"effects list --lineage order-1", "succeeded"},
	{"effects list --state open", "stuck-9"},
	{"effects list --state blocked", "no effects"},
	{"effects list --state reconcile_required", "stuck-9"},
	{"effects list --state failed", "no effects|list.partial"},
	{"effects list --code no.such.code", "no effects|list.partial"},
	{"effects list --intent no_such_intent", "no effects|list.partial"},
	{"holds list", "no holds|stuck-9"},
	{"reconcile inspect", "stuck-9"},
	{"work-queue list", "QUEUED"},
	{"work-queue inspect", "stuck-9"},
	{"workflows list", "doubling"},
	{"workflows list --state stalled", "no runs|stuck-9"},
	{"workflows list --state failed", "no runs|list.partial"},
	{"workflows list no_such_workflow", "no runs|list.partial"},
}

// commands gives each list a server of its own, so that none finds what the last one loaded.
func (s store) commands(ctx context.Context, r *report.Report) error {
	for _, l := range lists {
		ask := func(ctx context.Context, r *report.Report, _ *command.Server) error {
			return s.time(ctx, r, "ms for a command, through a server", l)
		}
		if err := s.served(ask)(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (s store) commandsAlone(ctx context.Context, r *report.Report) error {
	for _, l := range lists {
		if err := s.time(ctx, r, "ms for a command that opens the store itself", l); err != nil {
			return err
		}
	}
	return nil
}

// time measures a list from exec to exit.
func (s store) time(ctx context.Context, r *report.Report, title string, l list) error {
	cmd := command.In(ctx, s.app, strings.Fields(l.args)...)
	cmd.Stderr = nil
	began := time.Now()
	output, err := cmd.CombinedOutput()
	took := time.Since(began)
	if err != nil || !regexp.MustCompile(l.shows).Match(output) {
		return fmt.Errorf("tarski %s did not show %q (%v):\n%.1000s", l.args, l.shows, cmd.ProcessState, output)
	}
	add(r, title, l.args, milliseconds(took), answerTarget)
	return nil
}
