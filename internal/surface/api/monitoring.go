package api

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Health is the answer of a process that is serving.
type Health struct {
	Status string `json:"status"`
}

func monitoringRoutes() []route {
	health := get("/healthz", "Say that the server is up or, with ready, that it can take work", func(c *call) (Health, error) {
		if c.query.Has("ready") {
			return Health{Status: "ok"}, c.node.Ready()
		}
		return Health{Status: "ok"}, c.node.Health()
	}, "ready")
	health.public = true
	return []route{health, {method: http.MethodGet, path: "/metrics", summary: "Give this node's metrics to Prometheus", serve: serveMetrics}}
}

func serveMetrics(c *call) error {
	metrics, err := c.node.Metrics(c.ctx())
	if err == nil {
		promhttp.HandlerFor(metrics, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(c.w, c.r)
	}
	return err
}
