package node

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/telemetry"
)

func (n *Node) instrument(ctx context.Context, c Config) {
	if n.metrics = telemetry.NewMetrics(); c.Traces != nil {
		n.tracer = telemetry.NewTracer(c.Traces)
	} else {
		n.tracer = telemetry.FromEnvironment(ctx, n.log)
	}
}

// Traced returns a request whose context has the span that its traceparent header names.
func (n *Node) Traced(r *http.Request) *http.Request {
	if n.tracer == nil {
		return r
	}
	return r.WithContext(n.tracer.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
}

// tidings is what a turn has to tell once its commit has ended.
type tidings struct {
	// caller has the span that the turn's own go under. A command from outside sets it.
	caller  context.Context
	began   time.Time
	records []*record.Record
	spans   telemetry.Spans
	// hold and holdCode are set if the turn brought a hold.
	hold, holdCode string
}

// note takes down what the turn wrote, while it has the lineage's lock.
func (t *turn) note(written []*record.Record) {
	if t.records = written; len(written) == 0 {
		return
	}
	// The holds of a new program are found on loading, before its activation is written.
	if before := t.node.census.changed(t.handle); t.troubles.Held > before.Held || t.troubles.Held > 0 && written[0].Kind == record.KindActivated {
		t.hold, t.holdCode = t.state.LatestHold()
	}
	t.spans = t.node.tracer.Turn(telemetry.Turn{Caller: t.caller, Began: t.began, Lineage: t.state, Records: written})
}

// tell reports a turn whose commit has ended with err.
func (t *turn) tell(err error) {
	if t.spans.End(err); err == nil {
		t.node.metrics.Recorded(t.records)
		t.announce()
	}
}

// waitOf returns the wait of an effect that starts now.
func (t *turn) waitOf(id string, now time.Time) telemetry.Wait {
	queue, due := t.state.Due(id)
	// Spans go by the real clock, which the node's may not be. Without them only the length counts.
	until := t.node.tracer.Now()
	return telemetry.Wait{Queue: queue, From: until.Add(-max(now.Sub(due), 0)), Until: until}
}

// execute makes an attempt, and measures it.
func (n *Node) execute(ctx context.Context, s *start) (result effect.Result, err error) {
	queue := n.metrics.Queue(s.wait.Queue)
	queue.Started(s.wait.Until.Sub(s.wait.From))
	ctx, span := n.tracer.Attempt(ctx, &s.Call, s.wait)
	began := time.Now()
	if result, err = n.tools.Execute(ctx, s.Call); err != nil {
		span.End(err)
		return result, err
	}
	queue.Ended(&result, time.Since(began))
	span.Conclude(&result)
	return result, nil
}

// traceCall begins the span of a call. A name that is no tool's is the caller's own text, and is left out.
func (n *Node) traceCall(ctx context.Context, tool, name string) (context.Context, telemetry.Span) {
	if n.tracer == nil {
		return ctx, telemetry.Span{}
	}
	if _, err := n.tools.Declaration(tool); err != nil {
		return ctx, telemetry.Span{}
	}
	return n.tracer.Call(ctx, tool, name)
}
