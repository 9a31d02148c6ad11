package measure_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

// direct posts each message as it is submitted, but in place of the seventh it posts the given bodies.
type direct struct {
	url     string
	client  *http.Client
	seventh []any
	records error
}

func (d direct) Submit(ctx context.Context, n int) error {
	bodies := []any{sink.NewMessage(n)}
	if n == 7 {
		bodies = d.seventh
	}
	for _, body := range bodies {
		_ = sink.Post(ctx, d.client, d.url, "", body) // a careless contender, for the sink to catch
	}
	return nil
}

func (direct) Drain(context.Context, int) error    { return nil }
func (d direct) Verify(context.Context, int) error { return d.records }
func (direct) Close() error                        { return nil }

func (d direct) start(_ context.Context, url string, _ int) (measure.Contender, error) {
	d.url, d.client = url, sink.Client(4)
	return d, nil
}

func TestOnlyCorrectWorkGetsAFigure(t *testing.T) {
	right := sink.NewMessage(7)
	honest := direct{seventh: []any{right}}
	if rate, err := measure.Throughput(t.Context(), honest.start, 4, 40); err != nil || rate.PerSecond <= 0 {
		t.Errorf("got %+v, %v", rate, err)
	}
	if took, err := measure.Latency(t.Context(), honest.start, 20, 0); err != nil || took.P50 <= 0 || took.P99 < took.P50 {
		t.Errorf("got %+v, %v", took, err)
	}
	for want, cheat := range map[string]direct{
		"operation 7 reached the sink 0 times": {},
		"operation 7 reached the sink 2 times": {seventh: []any{right, right}},
		"not a POST of one 100-byte message":   {seventh: []any{sink.Message{ID: right.ID}}},
		"no record":                            {seventh: []any{right}, records: errors.New("no record")},
	} {
		if _, err := measure.Throughput(t.Context(), cheat.start, 4, 40); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
