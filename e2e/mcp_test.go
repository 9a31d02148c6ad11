//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestALargeIntegerCrossesMCPUnchanged(t *testing.T) {
	t.Parallel()
	p := newProvider(t, func(w http.ResponseWriter, r request) { fmt.Fprint(w, r.body) })
	a := newApp(t, "desk", p)
	a.append(observation("refund.requested", fields{"order": 9007199254740993, "customer": "c", "cents": 1}),
		observation("refund.requested", fields{"order": 9007199254740992, "customer": "c", "cents": 1}))
	answers := a.converse([]string{
		toolCall(1, "pay", `{"order": 9007199254740993, "idempotency_key": "k"}`),
		toolCall(2, "approve", `{"row": {"order": 9007199254740993, "customer": "c", "cents": 1}, "head": 3}`),
	})
	same(t, []string{answers["1"].at("result.structuredContent.json.order"), p.received()[0].body}, "9007199254740993", `{"order":9007199254740993}`)
	same(t, a.facts("approved", "order by"), "9007199254740993 admin")

	answers = a.converse([]string{toolCall(1, "pay", `{"order": 9007199254740992, "idempotency_key": "k"}`), toolCall(2, "waiting", `{}`)})
	same(t, []string{toolError(t, answers["1"]).at("code"), answers["2"].at("result.structuredContent.rows")},
		"tool.key.conflict", "[map[cents:1 customer:c order:9007199254740992]]")
	same(t, p.paths(), "/pay/9007199254740993")
}

func TestACallThatIsReissuedUnderItsKeyHasOneEffect(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	p := newProvider(t, acceptAfter(release))
	a := newApp(t, "desk", p)
	a.serve()
	const arguments = `{"order": 7, "idempotency_key": "order-7"}`
	broken := a.agent()
	broken.send(toolCall(1, "pay", arguments))
	p.await(1)
	must(t, broken.cmd.Process.Kill())

	waiting := toolError(t, a.converse([]string{toolCall(2, "pay", arguments)}, "--wait", "50ms")["2"])
	same(t, pick([]fields{waiting}, "code pending idempotency_key"), "tool.call.pending true order-7")
	close(release)
	answers := a.converse([]string{toolCall(3, "pay", arguments), toolCall(4, "pay", arguments)})
	same(t, pick([]fields{answers["3"], answers["4"]}, "result.structuredContent.json.id"), "id/pay/7", "id/pay/7")
	same(t, p.paths(), "/pay/7")
}

func TestACallThatACrashCutsShortIsParkedAndNotSentAgain(t *testing.T) {
	t.Parallel()
	p := newProvider(t, hang)
	a := newApp(t, "desk", p)
	const arguments = `{"order": 7, "idempotency_key": "order-7"}`
	g := a.agent()
	g.send(toolCall(1, "pay", arguments))
	p.await(1)
	must(t, g.cmd.Process.Kill())
	_ = g.cmd.Wait() // it was killed

	parked := toolError(t, a.converse([]string{toolCall(2, "pay", arguments)})["2"])
	attempt := pick(a.rows("reconcile", "inspect"), "attempt_id")[0]
	same(t, pick([]fields{parked}, "code pending attempt_id"), "effect.reconcile_required true "+attempt)
	if hint := parked.at("hint"); !strings.Contains(hint, "Do not repeat") || !strings.Contains(hint, attempt) {
		t.Errorf("the hint is %q", hint)
	}
	status := a.converse([]string{toolCall(3, "tarski_effect_status", fmt.Sprintf(`{"id": %q}`, attempt))})["3"]
	same(t, []string{status.at("result.structuredContent.state")}, "reconcile_required")
	same(t, p.paths(), "/pay/7")
}

func TestAKeylessCallIsToldOfItsAttemptWhenItsServerIsKilled(t *testing.T) {
	t.Parallel()
	for _, named := range []bool{false, true} {
		p := newProvider(t, hang)
		a := newApp(t, "desk", p)
		s := a.serve()
		var flags []string
		if named { // so nothing takes its place
			flags = []string{"--server", s.url}
		}
		g := a.agent(flags...)
		g.send(toolCall(1, "pay", `{"order": 7}`))
		p.await(1)
		s.signal(syscall.SIGKILL).status()
		told := toolError(t, g.answer())
		if named {
			same(t, pick([]fields{told}, "code pending"), "server.interrupted true")
			told = toolError(t, a.converse([]string{toolCall(2, "pay", fmt.Sprintf(`{"order": 7, "idempotency_key": %q}`, told.at("idempotency_key")))})["2"])
		}
		g.leave()
		same(t, pick([]fields{told}, "code pending attempt_id"), "effect.reconcile_required true "+pick(a.rows("reconcile", "inspect"), "attempt_id")[0])
		same(t, p.paths(), "/pay/7")
	}
}

func TestASignalLetsTheCallsInFlightBeAnswered(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	p := newProvider(t, acceptAfter(release))
	a := newApp(t, "desk", p)
	g := a.feed(toolCall(1, "pay", `{"order": 7}`), "mcp")
	p.await(1)
	g.signal(syscall.SIGTERM).await("stopping")
	close(release)
	same(t, pick(decodeLines(t, g.exits(fine).stdout.String()), "result.structuredContent.json.id"), "id/pay/7")
}

func TestAgentsShareAStoreAndTakeItOverInTurn(t *testing.T) {
	t.Parallel()
	p := newProvider(t, accept)
	a := newApp(t, "desk", p)
	pay := func(g *agent, order int) {
		t.Helper()
		same(t, []string{g.ask(toolCall(order, "pay", fmt.Sprintf(`{"order": %d}`, order))).at("result.structuredContent.status")}, "200")
	}
	first := a.agent()
	pay(first, 1)
	second := a.agent()
	pay(second, 2)
	same(t, a.effects("state"), "succeeded", "succeeded")
	first.leave()
	pay(second, 3)
	same(t, a.effects("state"), "succeeded", "succeeded", "succeeded")
	must(t, second.cmd.Process.Signal(syscall.SIGTERM))
	must(t, second.cmd.Wait())
}

func TestBadLinesAndASlowCallStallNothingElse(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	p := newProvider(t, acceptAfter(release))
	a := newApp(t, "desk", p)
	g := a.agent()
	g.send("\uFEFF" + toolCall(1, "pay", `{"order": 1}`) + "\r\n")
	p.await(1)
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":2,"meth`:                             "2 -32700 mcp.message.malformed",
		"[" + toolCall(2, "waiting", "{}") + "]":                    "-32600 mcp.message.malformed",
		`{"id":2}`:                                                  "2 -32600 mcp.message.malformed",
		`{"jsonrpc":"2.0","id":2,"method":"dance"}`:                 "2 -32601 mcp.method.unknown",
		toolCall(2, "waiting", `"`+strings.Repeat("x", 17<<20)+`"`): "2 -32600 mcp.message.too_large",
	} {
		same(t, pick([]fields{g.ask(line)}, "id error.code error.data.code"), want)
	}
	g.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	same(t, pick([]fields{g.ask(toolCall(3, "waiting", "{}"))}, "id result.structuredContent.rows"), "3 []")
	must(t, g.in.Close())
	close(release)
	if rest, _ := io.ReadAll(g.out); len(rest) > 0 {
		t.Errorf("a cancelled call was answered: %s", rest)
	}
	must(t, g.cmd.Wait())
	same(t, a.effects("state"), "succeeded")
}

func TestAnAgentCanBeNarrowedToAPrincipal(t *testing.T) {
	t.Parallel()
	p := newProvider(t, accept)
	a := newApp(t, "desk", p)
	a.run(badInput, "mcp", "--principal", "clark").says("auth.principal.unknown", `"clerk"`)
	a.run(badInput, "mcp", "--principal", "")
	narrowed := func() {
		answers := a.converse([]string{toolCall(1, "pay", `{"order": 1}`), toolCall(2, "waiting", `{}`)}, "--principal", "clerk")
		same(t, []string{toolError(t, answers["1"]).at("code"), answers["2"].at("result.structuredContent.rows")}, "effect.denied", "[]")
	}
	narrowed()
	a.serve()
	narrowed()
	same(t, p.paths())
}

func TestACredentialIsInNoMCPResult(t *testing.T) {
	t.Parallel()
	p := newProvider(t, byPath(map[string]answerFunc{"pay/1": echo(200), "pay/2": echo(400), "pay/3": echo(500), "pay/4": hang, "ok": echo(200), "no": echo(403), "slow": hang}))
	a := newApp(t, "desk", p, `credential_ref = "TOKEN"`, `timeout = "2s"`)
	a.env = append(a.env, "TOKEN="+canary)
	var calls []string
	for order := range 4 {
		calls = append(calls, toolCall(order, "pay", fmt.Sprintf(`{"order": %d}`, order+1)))
	}
	for i, name := range []string{"ok", "no", "slow"} {
		calls = append(calls, toolCall(10+i, "look", fmt.Sprintf(`{"name": %q}`, name)))
	}
	if answers := a.converse(calls); len(answers) != len(calls) || answers["10"].at("result.structuredContent.json.echoes") == "" {
		t.Fatalf("the answers are %v", answers)
	}
	calls = nil
	for i, id := range a.effects("id") {
		calls = append(calls, toolCall(i, "tarski_effect_status", fmt.Sprintf(`{"id": %q}`, id)), toolCall(10+i, "tarski_why", fmt.Sprintf(`{"subject": %q}`, id)))
	}
	a.converse(calls)
	for _, r := range p.received() {
		if !leaks(r.Header.Get("Authorization")) {
			t.Errorf("%s was sent no credential", r.URL)
		}
	}
	for _, command := range a.ran {
		if leaks(command.output()) {
			t.Errorf("%v shows the credential:\n%s", command.cmd.Args[1:], command.output())
		}
	}
}
