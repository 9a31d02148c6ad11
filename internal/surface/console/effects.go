package console

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
)

type effectsPage struct {
	node.EffectsPage
	State  string
	States []string
	// Commands change all that is selected, on this page or not.
	Commands []command
}

func showEffects(v *visit) (any, error) {
	page := effectsPage{State: cmp.Or(v.Query("state"), "open"), States: append([]string{"open"}, record.StateNames[:]...)}
	s := node.Selection{Lineage: v.Query("lineage"), State: page.State, Code: v.Query("code"), Within: within}
	if s.State == record.Parked.String() {
		s.Within = 0 // one that is parked must not be lost among thousands of lineages that are only blocked
	}
	var err error
	if page.EffectsPage, err = v.Node.Effects(v.ctx(), s, v.Query("cursor"), pageSize); err != nil {
		return nil, err
	}
	if len(page.Effects) > 0 && v.May(access.Operate, s.Lineage) {
		page.Commands = commandsFor(s.State, s.Code, s.Lineage)
	}
	return page, v.checkChosen()
}

type effectPage struct {
	View lineage.EffectView
	// HTTP is the request, if it is one of HTTP and is not masked.
	HTTP *message
	// Events are the latest records about it, and Earlier counts the others.
	Events  []event
	Earlier int
	Proof   *proofView
	// Called is true if a workflow or a caller asked for it, and waits for its result.
	Called bool
	// Paused is true if it waits in a queue that is, and Restoring while a restore has not ended.
	Paused, Restoring bool
}

// Can reports whether to offer a change. The node decides whether it is made.
func (p effectPage) Can(change string) bool {
	parked, blocked := p.View.State == record.Parked.String(), p.View.State == record.Blocked.String()
	switch lineage.Action(change) {
	case lineage.Unblock:
		return blocked && (!p.Restoring || p.View.Code != lineage.CodeRestored)
	case lineage.Retry:
		return p.View.State == record.Failed.String() && !p.Called
	case lineage.Cancel:
		return blocked || p.View.State == record.Queued.String() || parked && p.View.Unsettled == 0
	}
	return parked || blocked && p.View.Code == lineage.CodeRestored
}

// message is an HTTP request or response.
type message struct {
	Line    string
	Headers []member
	Body    []byte
	// Encoded is true if the body is not text, and is given in base64.
	Encoded bool
}

func messageOf(line string, object gjson.Result) *message {
	m := &message{Line: clip(line, maxShown), Body: []byte(cmp.Or(object.Get("body").String(), object.Get("body_base64").String()))}
	m.Encoded = object.Get("body_base64").Exists()
	for name, value := range object.Get("headers").ForEach {
		m.Headers = append(m.Headers, member{name.String(), clip(value.String(), 1000)})
	}
	return m
}

// event is a record in an effect's life.
type event struct {
	record.Entry
	Title    string
	Response *message
}

var eventTitles = map[string]string{
	record.KindAdmitted: "Admitted", record.KindStarted: "Attempt # started", record.KindPending: "Attempt # is pending",
	record.KindEnded: "Attempt # ended without a receipt", record.KindStopped: "Stopped", record.KindBlocked: "Blocked",
	record.KindUnblocked: "Unblocked", record.KindCancelled: "Cancelled", record.KindResolved: "Attempt # resolved",
	record.KindRetried: "Granted a retry", record.KindConflict: "Conflict", "effect.result": "Receipt for attempt #",
}

func eventOf(entry record.Entry) event {
	payload := gjson.ParseBytes(entry.Payload)
	e := event{Entry: entry, Title: entry.Kind}
	if title, known := eventTitles[entry.Kind]; known {
		e.Title = strings.Join(strings.Fields(strings.Replace(title, "#", payload.Get("attempt").String(), 1)), " ")
	}
	if outcome := payload.Get("outcome"); outcome.Exists() {
		e.Title += ": " + stateName(outcome.String())
	}
	if response := payload.Get("response"); response.Get("status").Exists() {
		e.Response = messageOf("HTTP "+response.Get("status").String(), response)
	}
	return e
}

func showEffect(v *visit) (any, error) {
	const most = 100
	found, err := v.Node.Effect(v.ctx(), v.Query("lineage"), v.Query("id"))
	if err != nil {
		return nil, err
	}
	page := effectPage{View: found.EffectView, Earlier: max(0, len(found.Records)-most), Called: lineage.CalledTool(found.Intent) != ""}
	if request := gjson.ParseBytes(found.Request); request.Get("method").Exists() && request.Get("url").Exists() {
		page.HTTP = messageOf(request.Get("method").String()+" "+request.Get("url").String(), request)
	}
	for _, entry := range found.Records[page.Earlier:] {
		page.Events = append(page.Events, eventOf(entry))
	}
	page.Restoring = v.Restoring()
	if found.State == record.Queued.String() {
		page.Paused = slices.ContainsFunc(v.pausedQueues(), func(q queue.Status) bool { return q.Name == found.Queue })
	}
	if !page.Called {
		page.Proof = v.proofBeside(found.Lineage, found.ID, found.Head)
	}
	return page, nil
}

func changeEffect(v *visit) (string, error) {
	by, err := v.accountable()
	if err != nil {
		return "", err
	}
	var after lineage.EffectView
	if v.field("do") == "resolve" {
		after, err = resolve(v, by)
	} else {
		after, err = operate(v, by)
	}
	said := "Recorded. That left the effect " + stateName(after.State) + "."
	if after.Notice != "" {
		said += " Note that " + after.Notice + "."
	}
	return said, err
}

// resolve names the attempt that the form showed, so the node refuses it if there has been another.
func resolve(v *visit, by lineage.Operator) (lineage.EffectView, error) {
	r := lineage.Resolution{Operator: by, Outcome: lineage.Verdict(v.field("outcome"))}
	if result := v.field("result"); result != "" {
		r.Result = json.RawMessage(result)
	}
	return v.Node.Resolve(v.ctx(), v.Query("lineage"), v.field("attempt"), r)
}

func operate(v *visit, by lineage.Operator) (lineage.EffectView, error) {
	attempts, err := v.number("attempts")
	if err != nil {
		return lineage.EffectView{}, err
	}
	seen := node.Seen{State: v.field("state"), Code: v.field("code"), Attempts: int(attempts)}
	return v.Node.OperateSeen(v.ctx(), v.Query("lineage"), v.Query("id"), seen, lineage.Action(v.field("do")), by)
}
