package remotes_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
)

// agent is a peer built on the SDK. It does as a message's text says.
type agent struct {
	a2asrv.AgentExecutor
	messages atomic.Int32
	finish   chan struct{}
}

func (a *agent) Execute(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		a.messages.Add(1)
		text := c.Message.Parts[0].Text()
		if text == "greet" {
			yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("hello")), nil)
			return
		}
		if c.StoredTask == nil {
			yield(a2a.NewSubmittedTask(c, c.Message), nil)
		}
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateWorking, nil), nil)
		if state, named := strings.CutPrefix(text, "end "); named {
			yield(a2a.NewStatusUpdateEvent(c, a2a.TaskState("TASK_STATE_"+strings.ToUpper(state)), a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("because"))), nil)
			return
		}
		if text == "slowly" {
			<-a.finish
		}
		yield(a2a.NewArtifactEvent(c, a2a.NewTextPart("did "+text)), nil)
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCompleted, nil), nil)
	}
}

// withCard serves a peer's card, which points to the handler.
func withCard(t *testing.T, binding a2a.TransportProtocol, h http.Handler) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != a2asrv.WellKnownAgentCardPath {
			h.ServeHTTP(w, r)
			return
		}
		offered := []*a2a.AgentInterface{a2a.NewAgentInterface("localhost:1", a2a.TransportProtocolGRPC), a2a.NewAgentInterface("http://"+r.Host, binding)}
		a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{Name: "peer", SupportedInterfaces: offered}).ServeHTTP(w, r)
	}))
}

func newAgent(t *testing.T, binding a2a.TransportProtocol) (*agent, string) {
	a := &agent{finish: make(chan struct{})}
	h := a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(a))
	if binding == a2a.TransportProtocolHTTPJSON {
		h = a2asrv.NewRESTHandler(a2asrv.NewHandler(a))
	}
	return a, resource("a2a", "peer", withCard(t, binding, h))
}

// meanwhile moves the clock for as long as a caller waits.
func (w *world) meanwhile(wait func()) {
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		wait()
	}()
	until(w.t, "the caller has its answer", func() bool {
		w.advance(time.Second)
		return done.Load()
	})
}

func TestAPeersStatesAreTypedAndATaskCanBeGivenItsInput(t *testing.T) {
	peer := tarski.Peer("peer")
	converse := tarski.NewWorkflow("converse", func(f *tarski.Flow, _ struct{}) (heard []string, err error) {
		var asking *tarski.PeerError
		for _, state := range []string{"failed", "rejected", "canceled", "auth_required", "input_required"} {
			if _, err := peer.Execute(f, state, tarski.PeerMessage{Text: "end " + state}); !errors.As(err, &asking) {
				return nil, fmt.Errorf("%s: %w", state, err)
			}
			heard = append(heard, asking.State+" "+asking.Text)
		}
		done, err := peer.Execute(f, "go on", tarski.PeerMessage{Text: "the rest", TaskID: asking.TaskID})
		return append(heard, fmt.Sprint(done.Text, " ", done.TaskID == asking.TaskID)), err
	})
	for _, binding := range []a2a.TransportProtocol{a2a.TransportProtocolJSONRPC, a2a.TransportProtocolHTTPJSON} {
		a, manifest := newAgent(t, binding)
		w := open(t, manifest, "", converse)
		before := w.stored()
		same(t, gjson.Get(w.transient("peer", `{"text":"greet"}`), "text").Str, "hello")
		same(t, gjson.Get(w.transient("peer", `{"text":"work"}`), "text").Str, "did work")
		same(t, w.transient("peer", `{"text":"work","task_id":"nobody's"}`), "failed a2a.task.not_found")
		same(t, w.transient("peer", `{}`), "failed tool.input.invalid")
		same(t, bytes.Equal(before, w.stored()), true)
		w.meanwhile(func() {
			heard, err := converse.Run(t.Context(), w.Runtime, "talk", struct{}{})
			same(t, fmt.Sprint(heard, err), "[failed because rejected because canceled because auth_required because input_required because did the rest true] <nil>")
		})
		same(t, a.messages.Load(), 8)
	}
}

const delegating = `
[work_queues.peer]
concurrency = 1

[capabilities.intents."intent.ask"]
capability = "tool.call"
tool = "peer"

[[mappers]]
kind = "job"
relation = "job"
columns = { text = "text" }

[[mappers]]
kind = "effect.result"
relation = "done"
columns = { text = "output.text" }
`

func delegate(t *testing.T, peer, text string) *world {
	w := open(t, peer+delegating, "relation job(text: text)\nrelation done(text: text)\nrelation intent.ask(text: text)\nrule intent.ask(t) :- job(t).")
	w.post("/v1/lineages/main/observations", `{"kind":"job","payload":{"text":"`+text+`"}}`)
	w.advance(0)
	return w
}

func (w *world) resolve(outcome string) {
	attempt := w.get("/v1/reconcile").Get("attempts.0.attempt_id").Str
	same(w.t, w.post("/v1/reconcile/"+attempt+"/resolve", `{"outcome":"`+outcome+`"}`).Get("status").Exists(), false)
	w.advance(0)
}

func TestATaskIsSentOnceAndPolledThroughRestartsWithNoSlot(t *testing.T) {
	a, manifest := newAgent(t, a2a.TransportProtocolJSONRPC)
	w := delegate(t, manifest+`deadline = "5m"`, "slowly")
	w.advance(time.Minute)
	w.restart()
	same(t, w.effect(), "queued a2a.task.working")
	same(t, gjson.Get(w.call("peer", `{"text":"greet"}`), "text").Str, "hello") // through the queue's one slot

	w.advance(5 * time.Minute)
	contains(t, w.get("/v1/reconcile").Raw, `"code":"effect.overdue"`)
	w.resolve("retry")
	close(a.finish)
	until(t, "the task is seen to be done", func() bool {
		w.advance(time.Second)
		return w.get("/v1/lineages/main/facts/done").Get("rows.0.text").Str == "did slowly"
	})
	same(t, a.messages.Load(), 2)
	same(t, w.command("replay"), 0)
}

const working = `"result":{"task":{"id":"t-1","status":{"state":"TASK_STATE_WORKING"}}}`

// scripted is a peer whose answers to messages and to polls are given.
func scripted(t *testing.T, sends *atomic.Int32, send, poll fault) string {
	return resource("a2a", "peer", withCard(t, a2a.TransportProtocolJSONRPC, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if m := gjson.ParseBytes(body); m.Get("method").Str == "SendMessage" {
			sends.Add(1)
			send(w, r, m)
		} else {
			poll(w, r, m)
		}
	})))
}

func TestEachFaultOfAPeerIsClassedAndNothingIsResent(t *testing.T) {
	const parked = "reconcile_required "
	for name, c := range map[string]struct {
		send, poll fault
		want       string
	}{
		"dropped":         {drop, nil, parked + "http.connection.lost"},
		"hung":            {hang, nil, parked + "http.timeout"},
		"redirected":      {status(307), nil, parked + "http.status.307"},
		"not JSON":        {says("{"), nil, parked + "a2a.response.malformed"},
		"no task":         {says(`"result":{}`), nil, parked + "a2a.response.malformed"},
		"oversized":       {says(huge), nil, parked + "http.response.too_large"},
		"internal error":  {says(`"error":{"code":-32603,"message":"oops"}`), nil, parked + "a2a.peer.error"},
		"invalid":         {says(`"error":{"code":-32602,"message":"no"}`), nil, "failed a2a.request.rejected"},
		"polls dropped":   {says(working), drop, parked + "effect.overdue"},
		"polls forbidden": {says(working), status(403), parked + "effect.overdue"},
		"polls rejected":  {says(working), status(401), "blocked http.credential.rejected"},
		"another task":    {says(working), says(`"result":{"id":"t-2","status":{"state":"TASK_STATE_COMPLETED"}}`), parked + "effect.overdue"},
		"task forgotten":  {says(working), says(`"error":{"code":-32001,"message":"what task?"}`), parked + "a2a.task.not_found"},
		"task failed":     {says(working), says(`"result":{"id":"t-1","status":{"state":"TASK_STATE_FAILED"}}`), "failed a2a.task.failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sends atomic.Int32
			manifest := strings.Replace(scripted(t, &sends, c.send, c.poll), "retry.max_attempts = 1", `deadline = "10s"`, 1)
			if name == "hung" {
				manifest += `timeout = "1s"`
			}
			w := delegate(t, manifest, "work")
			w.advance(time.Hour)
			same(t, w.effect(), c.want)
			same(t, sends.Load(), 1)
		})
	}
}

func TestCancellingATaskThatWasTakenParksIt(t *testing.T) {
	var sends atomic.Int32
	w := delegate(t, scripted(t, &sends, says(working), drop), "work")
	w.post("/v1/effects/"+w.get("/v1/effects").Get("effects.0.id").Str+"/cancel", "")
	same(t, w.effect(), "reconcile_required cancelled")
}

func TestAPeerGetsExactIntegersAndCannotEchoItsCredential(t *testing.T) {
	var sends atomic.Int32
	w := open(t, scripted(t, &sends, func(w http.ResponseWriter, r *http.Request, m gjson.Result) {
		says(`"result":{"message":{"parts":[`+m.Get("params.message.parts.0").Raw+`,{"text":"`+r.Header.Get("Authorization")+`"}]}}`)(w, r, m)
	}, nil), "")
	contains(t, w.call("peer", `{"data":{"n":`+big+`}}`), `"text":"Bearer [redacted]","data":{"n":`+big+`}`)
	w.keptNoSecret()
}

func TestACardCannotLeadElsewhere(t *testing.T) {
	var requests atomic.Int32
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	card := &a2a.AgentCard{SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(elsewhere, a2a.TransportProtocolJSONRPC)}}
	w := open(t, resource("a2a", "peer", serve(t, a2asrv.NewStaticAgentCardHandler(card)))+
		resource("a2a", "mute", serve(t, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{}))), "")
	same(t, w.call("peer", `{"text":"hello"}`), "failed http.egress.denied")
	same(t, w.call("mute", `{"text":"hello"}`), "exhausted a2a.card.unusable")
	same(t, requests.Load(), 0)
}
