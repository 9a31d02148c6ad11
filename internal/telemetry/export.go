package telemetry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/tarski/tarski/internal/version"
)

// flushWait is the longest that a collector can delay a stop.
const flushWait = 2 * time.Second

// FromEnvironment returns a tracer that exports as the standard OTEL_* variables say, or nil if they
// ask for no traces. What it cannot follow is logged: traces are never a reason not to run.
func FromEnvironment(ctx context.Context, log *slog.Logger) *Tracer {
	chosen := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || chosen == "none" || chosen == "" && otlpSetting("ENDPOINT") == "" {
		return nil
	}
	if protocol := strings.ToLower(otlpSetting("PROTOCOL")); !strings.Contains(cmp.Or(chosen, "otlp"), "otlp") || protocol == "grpc" {
		log.Warn("traces are off: they can be sent only as OTLP over HTTP", "hint", "set OTEL_TRACES_EXPORTER=otlp and OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
		return nil
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		log.Warn("traces are off", "error", err)
		return nil
	}
	// An attribute that cannot be read is left out, and the rest are returned.
	about, _ := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "tarski"), attribute.String("service.version", version.Current().Version)),
		resource.WithFromEnv())
	provider := sdk.NewTracerProvider(sdk.WithBatcher(&reporting{SpanExporter: exporter, log: log}), sdk.WithResource(about))
	t := NewTracer(provider)
	t.flush = func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushWait)
		defer cancel()
		if provider.Shutdown(ctx) != nil {
			log.Warn("the last traces were not sent, because the collector did not take them in time")
		}
	}
	return t
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// reporting logs an outage of the collector once, where the library would log every batch to standard error.
type reporting struct {
	sdk.SpanExporter
	log     *slog.Logger
	failing atomic.Bool
}

func (r *reporting) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := r.SpanExporter.ExportSpans(ctx, spans)
	if was := r.failing.Swap(err != nil); err != nil && !was {
		// The collector's URL and its answer are left out, since either may hold its key.
		cause := "the collector did not take them"
		if failed, is := errors.AsType[*url.Error](err); is {
			cause = failed.Err.Error()
		}
		r.log.Warn("traces are being dropped", "error", cause)
	}
	return nil
}
