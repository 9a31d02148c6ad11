package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// longestChain is the age at which what a receipt causes goes into a new trace, linked to the old.
// Without it a timer that sets the next would make one trace for ever.
const longestChain = time.Hour

// Turn is what one command wrote to a lineage. Only new records are traced, so loading and replay make no spans.
type Turn struct {
	// Caller has the span of whoever asked, and is nil for the runtime's own work.
	Caller  context.Context
	Began   time.Time
	Lineage *lineage.Lineage
	Records []*record.Record
}

// Spans are those of a turn. They end when its commit does.
type Spans []Span

// End ends them all.
func (spans Spans) End(err error) {
	for _, s := range spans {
		s.End(err)
	}
}

// Now returns the time, unless there is nothing to time.
func (t *Tracer) Now() (now time.Time) {
	if t != nil {
		now = time.Now()
	}
	return now
}

// Turn begins a span for each record that matters. The caller holds the lineage's lock.
func (t *Tracer) Turn(turn Turn) Spans {
	if t == nil || len(turn.Records) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	w := walk{Tracer: t, turn: turn, name: turn.Lineage.Name()}
	if turn.Caller != nil {
		w.caller = trace.SpanContextFromContext(turn.Caller)
	}
	w.cause = followed{latest: w.caller, began: turn.Began}
	for _, r := range turn.Records {
		w.visit(r)
	}
	w.finishRun()
	return w.spans
}

// walk goes through a turn's records. Admissions follow the record that caused them.
type walk struct {
	*Tracer
	turn   Turn
	name   string
	caller trace.SpanContext
	cause  followed
	spans  Spans
}

func (w *walk) visit(r *record.Record) {
	switch {
	case r.Admission != nil:
		w.admission(r)
	case r.Transition != nil:
		w.transition(r)
	case r.Kind == record.KindRunStarted:
		w.run()
	case r.Kind == record.KindRunSignal || r.Kind == record.KindRunCancelled:
		if run := w.run(); w.caller.IsValid() {
			w.begin(r, w.caller, r.Kind, trace.WithLinks(trace.Link{SpanContext: run}))
		} else {
			w.begin(r, run, r.Kind)
		}
	case r.Kind == record.KindTick || r.Kind == record.KindWaived:
		w.cause = followed{latest: w.begin(r, w.caller, r.Kind).SpanContext(), began: w.turn.Began}
	case r.Payload != nil && r.Kind != record.KindControl:
		span := w.begin(r, w.caller, "append", trace.WithTimestamp(w.turn.Began), trace.WithAttributes(keyKind.String(r.Kind)))
		fail(span, r.Unmapped)
		w.cause = followed{latest: span.SpanContext(), began: w.turn.Began}
	}
}

func (w *walk) begin(r *record.Record, parent trace.SpanContext, name string, options ...trace.SpanStartOption) trace.Span {
	options = append(options, trace.WithAttributes(keyLineage.String(w.name), keyHead.Int64(int64(r.Head))))
	_, span := w.tracer.Start(under(parent), name, options...)
	w.spans = append(w.spans, Span{span})
	return span
}

func (w *walk) admission(r *record.Record) {
	a, f := r.Admission, w.cause
	name, about := "admit "+a.Terms.Intent, []attribute.KeyValue{keyEffect.String(a.Effect)}
	if a.Terms.Asker == record.Workflow {
		name, f = "step "+lineage.CalledTool(a.Terms.Intent), followed{latest: w.run(), began: w.turn.Began}
		if r.Class == classify.Public { // a step's name may be made from its run's input
			about = append(about, keyStep.String(a.Row[0].String()))
		}
	}
	span := w.begin(r, f.latest, name, trace.WithAttributes(about...))
	f.admission, f.latest = span.SpanContext(), span.SpanContext()
	w.settle(span, a.Effect, &a.Status, f)
}

func (w *walk) transition(r *record.Record) {
	t := r.Transition
	f, known := w.effects[t.Effect]
	// A start has its attempt's span, and the end of an attempt that another process made is recovery.
	if r.Kind == record.KindStarted || r.Kind == record.KindPending || r.Kind == record.KindEnded && !known {
		return
	}
	name, options := r.Kind, []trace.SpanStartOption{trace.WithAttributes(keyEffect.String(t.Effect))}
	if r.IsReceipt() {
		name = "receipt"
		options = append(options, trace.WithAttributes(keyKind.String(r.Kind), keyOutcome.String(string(t.Outcome))))
	}
	switch {
	case !known:
		f = followed{latest: w.caller, began: w.turn.Began}
	case w.runs[w.name] == nil && w.turn.Began.Sub(f.began) > longestChain:
		options = append(options, trace.WithLinks(trace.Link{SpanContext: f.latest}))
		f = followed{latest: w.caller, began: w.turn.Began}
	case w.caller.IsValid():
		options = append(options, trace.WithLinks(trace.Link{SpanContext: w.caller}))
	}
	span := w.begin(r, f.latest, name, options...)
	if f.latest = span.SpanContext(); !f.admission.IsValid() {
		f.admission = f.latest
	}
	w.settle(span, t.Effect, &t.Status, f)
	w.cause = f
}

// settle shows the state that a record gives an effect, and remembers the effect while it is open.
func (w *walk) settle(span trace.Span, id string, s *record.Status, f followed) {
	if span.SetAttributes(keyState.String(s.State.String())); s.State != record.Queued {
		fail(span, s.Code)
	}
	if s.State.Terminal() {
		delete(w.effects, id)
	} else {
		w.follow(id, f)
	}
}

// run returns the span of the lineage's run. One that an earlier process began gets a new span.
func (w *walk) run() trace.SpanContext {
	span := w.runs[w.name]
	if span == nil {
		if dropped := makeRoom(w.runs, w.name); dropped != nil {
			dropped.End()
		}
		_, span = w.tracer.Start(under(w.cause.latest), "workflow "+w.turn.Lineage.Run().Workflow,
			trace.WithTimestamp(w.turn.Began), trace.WithAttributes(keyLineage.String(w.name)))
		w.runs[w.name] = span
	}
	return span.SpanContext()
}

func (w *walk) finishRun() {
	span, run := w.runs[w.name], w.turn.Lineage.Run()
	if span == nil || run == nil || run.Finished.Head == 0 {
		return
	}
	if run.Failure != nil {
		fail(span, run.Failure.Code)
	}
	delete(w.runs, w.name)
	w.spans = append(w.spans, Span{span})
}
