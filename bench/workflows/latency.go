package main

import (
	"context"
	"errors"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/messages"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/bench/internal/suite"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

const oursAppend = "Tarski, an append"

// latency has both of Tarski's ways to the wire. It is here because these peers get there sooner than River.
func (o *options) latency(ctx context.Context, r *report.Report) error {
	return errors.Join(
		suite.Latency(ctx, r, oursAppend, messages.Setup{Parent: o.Folder, Lineages: 1}.Start, o.sequential),
		o.firstStep(ctx, r, "Tarski, a workflow", o.tarskiOn(nil)))
}

func (o *options) peerLatency(server *pgtest.Server) func(context.Context, *report.Report) error {
	return func(ctx context.Context, r *report.Report) error {
		return errors.Join(
			o.firstStep(ctx, r, dbosSQLite, o.startDBOSOnSQLite),
			o.firstStep(ctx, r, dbosPostgres, dbosOn(server)),
			o.firstStep(ctx, r, restatePeer, o.startRestate))
	}
}

func (o *options) firstStep(ctx context.Context, r *report.Report, contender string, start starter) error {
	client := sink.Client(1)
	defer client.CloseIdleConnections()
	var targets []report.Target
	for _, peer := range []string{dbosSQLite, dbosPostgres, restatePeer} {
		targets = append(targets, report.Target{Of: oursAppend, Over: peer, AtMost: 0.5})
	}
	return suite.Latency(ctx, r, contender, func(ctx context.Context, url string, _ int) (measure.Contender, error) {
		return start(ctx, job{steps: 1, url: url, client: client})
	}, o.sequential, targets...)
}
