package examples_test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
	"github.com/tarski/tarski/tarskitest"
)

var routingKeys = map[string]string{strings.Repeat("a1", 16): "on call", strings.Repeat("b2", 16): "backup"}

// pagerDuty is the Events API v2. It notes when an alert opens or closes, which is when a person hears of it.
type pagerDuty struct {
	books
	open map[string]bool
	// title is that of the latest incident.
	title     string
	throttled bool
}

func (p *pagerDuty) enqueue(w http.ResponseWriter, r *http.Request) {
	p.Lock()
	defer p.Unlock()
	body, _ := io.ReadAll(r.Body)
	field := func(path string) string { return gjson.GetBytes(body, path).Str }
	team, action := routingKeys[field("routing_key")], field("event_action")
	alert := team + " " + field("dedup_key")
	complete := field("payload.summary") != "" && len(field("payload.summary")) <= 1024 && field("payload.source") != "" &&
		slices.Contains([]string{"critical", "error", "warning", "info"}, field("payload.severity"))
	switch {
	case p.throttled:
		w.WriteHeader(http.StatusTooManyRequests)
		return
	case !json.Valid(body) || team == "" || len(field("dedup_key")) > 255 || action != "resolve" && (action != "trigger" || !complete):
		answer(w, http.StatusBadRequest, object{"status": "invalid event"})
		return
	case p.open[alert] != (action == "trigger"):
		p.open[alert] = action == "trigger"
		if p.open[alert] {
			p.title = field("payload.summary")
		}
		p.note("%s", strings.TrimSpace(action+" "+alert+" "+field("payload.custom_details.affects")))
	}
	answer(w, http.StatusAccepted, object{"status": "success", "message": "Event processed", "dedup_key": field("dedup_key")})
}

// kubernetes rolls a deployment whenever a patch changes its pod template.
type kubernetes struct {
	books
	now       func() time.Time
	templates map[string]string
	// throttled takes no request, and hangsUp loses the answer to the next one.
	throttled, hangsUp bool
}

func (k *kubernetes) patch(w http.ResponseWriter, r *http.Request) {
	k.Lock()
	defer k.Unlock()
	body, _ := io.ReadAll(r.Body)
	name, template := r.PathValue("name"), gjson.GetBytes(body, "spec.template").Raw
	switch {
	case r.Header.Get("Authorization") != "Bearer cluster-token":
		w.WriteHeader(http.StatusUnauthorized)
	case r.Header.Get("Content-Type") != "application/merge-patch+json":
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case k.throttled:
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		if k.templates[name] != template {
			k.templates[name] = template
			k.note("%s at %v", name, k.now().Sub(tarskitest.Start).Truncate(time.Minute))
		}
		if k.hangsUp {
			k.hangsUp = false
			panic(http.ErrAbortHandler)
		}
		answer(w, http.StatusOK, object{"kind": "Deployment"})
	}
}

// startResponder has web depend on api, and api on db, which may not be restarted.
func startResponder(t *testing.T) (*live, *pagerDuty, *kubernetes) {
	t.Setenv("PAGERDUTY_ON_CALL_KEY", strings.Repeat("a1", 16))
	t.Setenv("PAGERDUTY_BACKUP_KEY", strings.Repeat("b2", 16))
	t.Setenv("KUBERNETES_TOKEN", "cluster-token")
	t.Setenv("ALERTMANAGER_WEBHOOK_TOKEN", "alertmanager-token")
	t.Setenv("PAGERDUTY_WEBHOOK_TOKEN", "pagerduty-token")
	p, k, routes := &pagerDuty{open: map[string]bool{}}, &kubernetes{templates: map[string]string{}}, http.NewServeMux()
	routes.HandleFunc("POST /v2/enqueue", p.enqueue)
	routes.HandleFunc("PATCH /apis/apps/v1/namespaces/default/deployments/{name}", k.patch)
	url := serve(t, routes)
	app := start(t, "incident-responder", map[string]string{"https://events.pagerduty.com": url, "https://kubernetes.default.svc": url})
	k.with(func() { k.now = app.Now })
	app.observe(admin, "main", app.sample())
	return app, p, k
}

func alert(service, status string, minute time.Duration) object {
	return object{
		"status": status, "fingerprint": "f-" + service, "labels": object{"alertname": "Down", "service": service}, "annotations": object{},
		"startsAt": tarskitest.Start.Add(minute * time.Minute).Format(time.RFC3339Nano), "endsAt": "0001-01-01T00:00:00Z", "generatorURL": "",
	}
}

// notify sends a batch as Alertmanager's version 4 webhook does, once from each of two replicas.
func (l *live) notify(alerts ...object) {
	l.t.Helper()
	batch := object{"version": "4", "groupKey": `{}:{alertname="Down"}`, "truncatedAlerts": 0, "status": "resolved", "receiver": "tarski", "alerts": alerts}
	if slices.ContainsFunc(alerts, func(a object) bool { return a["status"] == "firing" }) {
		batch["status"] = "firing"
	}
	for range 2 {
		l.post(http.StatusOK, "/hooks/alertmanager", webhooktest.Bearer("alertmanager-token"), encode(batch))
	}
	l.Advance(0)
}

func TestTheResponderPagesForTheRootCauseAndEscalates(t *testing.T) {
	app, pages, cluster := startResponder(t)
	app.post(http.StatusUnauthorized, "/hooks/alertmanager", webhooktest.Bearer("pagerduty-token"), `{"alerts": []}`)
	app.notify(alert("web", "firing", 0), alert("api", "firing", 0), alert("db", "firing", 0))
	app.Advance(15*time.Minute - time.Second)
	same(t, pages.news(), `trigger on call db-1 ["api","web"]`)
	app.Advance(time.Second)
	same(t, pages.news(), "trigger backup db-1")
	same(t, cluster.news())

	app.notify(alert("web", "firing", 0), alert("api", "resolved", 0), alert("db", "resolved", 0))
	app.Advance(5 * time.Minute)
	same(t, sorted(pages.news()), "resolve backup db-1", "resolve on call db-1 []", "trigger on call web-1 []")
	incident := object{"type": "incident", "incident_key": nil}
	pages.with(func() { incident["title"] = pages.title })
	acknowledged := object{"event": object{"id": "e-1", "event_type": "incident.acknowledged", "data": incident}}
	app.post(http.StatusOK, "/hooks/pagerduty", webhooktest.Bearer("pagerduty-token"), encode(acknowledged))
	app.Advance(time.Hour)
	same(t, pages.news())
	same(t, cluster.news(), "web at 20m0s")
}

func TestTheResponderRestartsOnceInTenMinutesWhileAnAlertFlaps(t *testing.T) {
	app, pages, cluster := startResponder(t)
	cluster.with(func() { cluster.hangsUp = true })
	for minute := time.Duration(0); minute < 15; minute += 3 {
		app.notify(alert("api", "firing", minute))
		app.Advance(2 * time.Minute)
		app.notify(alert("api", "resolved", minute))
		app.Advance(time.Minute)
	}
	app.Advance(time.Hour)
	same(t, cluster.news(), "api at 0s", "api at 10m0s")
	same(t, pages.news(), `trigger on call api-1 ["web"]`, "resolve on call api-1 []")
}

func TestTheResponderSendsNoRestartOnceTheAlertHasCleared(t *testing.T) {
	app, pages, cluster := startResponder(t)
	throttle := func(on bool) {
		cluster.with(func() { cluster.throttled = on })
		pages.with(func() { pages.throttled = on })
	}
	throttle(true)
	app.notify(alert("api", "firing", 0))
	app.Advance(time.Minute)
	app.notify(alert("api", "resolved", 0))
	app.Advance(10 * time.Minute)
	throttle(false)
	app.Advance(time.Hour)
	same(t, cluster.news())
	same(t, app.facts("main", "effect.failed", "intent", "code"), "intent.restart cancelled")
	same(t, pages.news(), `trigger on call api-1 ["web"]`, "resolve on call api-1 []")
}
