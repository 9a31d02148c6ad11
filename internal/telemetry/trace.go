package telemetry

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// A span has names, numbers and codes. It never has a payload, a row, a request or an error's words.
const (
	keyLineage  = attribute.Key("tarski.lineage")
	keyHead     = attribute.Key("tarski.head")
	keyKind     = attribute.Key("tarski.kind")
	keyEffect   = attribute.Key("tarski.effect")
	keyAttempt  = attribute.Key("tarski.attempt")
	keyQueue    = attribute.Key("tarski.queue")
	keyResource = attribute.Key("tarski.resource")
	keyOutcome  = attribute.Key("tarski.outcome")
	keyState    = attribute.Key("tarski.state")
	keyCode     = attribute.Key("tarski.code")
	keyStep     = attribute.Key("tarski.step")
)

// maxFollowed bounds the open effects, and the runs, whose traces are remembered. Past it, one is
// forgotten, and goes on in a new trace as it would after a restart.
const maxFollowed = 100_000

// Tracer makes the spans of one node. A nil Tracer makes none, and allocates nothing.
type Tracer struct {
	tracer trace.Tracer
	// flush is set if the provider is the tracer's own.
	flush func()

	mu      sync.Mutex
	effects map[string]followed
	// runs has the open span of each run, by lineage.
	runs map[string]trace.Span
}

// followed is an open effect's place in its trace.
type followed struct {
	// admission is the parent of its attempts, and latest of whatever ends them.
	admission, latest trace.SpanContext
	// began is when the chain of causes that led to it entered the trace.
	began time.Time
}

// NewTracer returns a tracer on a provider that remains the caller's to shut down.
func NewTracer(provider trace.TracerProvider) *Tracer {
	return &Tracer{tracer: provider.Tracer("github.com/tarski/tarski"), effects: map[string]followed{}, runs: map[string]trace.Span{}}
}

// Close ends the spans of runs that are still open, and sends what is left.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	t.mu.Lock()
	for _, run := range t.runs {
		run.End()
	}
	clear(t.runs)
	t.mu.Unlock()
	if t.flush != nil {
		t.flush()
	}
}

// Extract returns ctx with the remote parent that a traceparent header names, if there is one.
func (t *Tracer) Extract(ctx context.Context, from propagation.TextMapCarrier) context.Context {
	if t == nil {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, from)
}

// Inject returns what Extract reads, or nil if ctx has no span.
func Inject(ctx context.Context) propagation.MapCarrier {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier
}

// Span is one that has begun. The zero value is none.
type Span struct{ span trace.Span }

// End ends the span, as failed unless err is nil.
func (s Span) End(err error) {
	if s.span != nil {
		fail(s.span, diag.Code(err))
		s.span.End()
	}
}

func fail(span trace.Span, code string) {
	if code != "" {
		span.SetAttributes(keyCode.String(code))
		span.SetStatus(codes.Error, code)
	}
}

// Call begins the span of a call to a tool, on either seam.
func (t *Tracer) Call(ctx context.Context, tool, lineage string) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	ctx, span := t.tracer.Start(ctx, "call "+tool, trace.WithAttributes(keyLineage.String(lineage)))
	return ctx, Span{span}
}

// Wait is an attempt's time in its queue.
type Wait struct {
	Queue       string
	From, Until time.Time
}

// Attempt records an attempt's wait, and begins its span.
func (t *Tracer) Attempt(ctx context.Context, call *effect.Call, wait Wait) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	about := trace.WithAttributes(keyLineage.String(call.Lineage), keyEffect.String(call.Effect), keyAttempt.Int(call.Attempt), keyQueue.String(wait.Queue))
	f, known := t.effects[call.Effect]
	_, waited := t.tracer.Start(under(f.admission), "queue "+wait.Queue, about, trace.WithTimestamp(wait.From))
	waited.End(trace.WithTimestamp(wait.Until))
	if !known {
		f = followed{admission: waited.SpanContext(), began: wait.Until}
	}
	kind := trace.SpanKindClient
	if call.Request.Local {
		kind = trace.SpanKindInternal
	}
	ctx, span := t.tracer.Start(trace.ContextWithSpanContext(ctx, f.admission), "attempt "+call.Request.Tool, about, trace.WithSpanKind(kind))
	if call.Request.Resource != "" {
		span.SetAttributes(keyResource.String(call.Request.Resource))
	}
	f.latest = span.SpanContext()
	t.follow(call.Effect, f)
	return ctx, Span{span}
}

// Conclude ends the span of an attempt.
func (s Span) Conclude(result *effect.Result) {
	if s.span == nil {
		return
	}
	outcome := outcomeOf(result)
	if s.span.SetAttributes(keyOutcome.String(string(outcome))); outcome != pending {
		fail(s.span, result.Code)
	}
	s.span.End()
}

func under(parent trace.SpanContext) context.Context {
	return trace.ContextWithSpanContext(context.Background(), parent)
}

func (t *Tracer) follow(id string, f followed) {
	makeRoom(t.effects, id)
	t.effects[id] = f
}

// makeRoom removes any one entry from a map that is full and lacks the key.
func makeRoom[V any](m map[string]V, key string) (removed V) {
	if _, has := m[key]; !has && len(m) >= maxFollowed {
		for other, v := range m {
			delete(m, other)
			return v
		}
	}
	return removed
}
