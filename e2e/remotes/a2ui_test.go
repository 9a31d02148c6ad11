package remotes_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
)

const (
	viewer     = "viewer-token"
	clientPath = "/v1/lineages/visit/a2ui"
	principals = `
principals.viewer = { token_ref = "VIEWER_TOKEN", allow = ["resume"], lineages = ["visit"] }
principals.other = { token_ref = "OTHER_TOKEN", allow = ["resume"] }
`
)

var visit = tarski.NewWorkflow("visit", func(f *tarski.Flow, timeout time.Duration) (string, error) {
	call := tarski.FunctionCall{Catalog: "example.com:device", Function: "measure", Args: map[string]string{"unit": "px\n"}, Timeout: timeout}
	width, err := tarski.CallFunction[int64]().Execute(f, "measure", call)
	if failed, ok := errors.AsType[*tarski.FunctionError](err); ok {
		return "the client said " + failed.Code, nil
	}
	return fmt.Sprint(width), err
})

type client struct {
	io.Closer
	lines *bufio.Scanner
}

func (w *world) connect() client {
	response := w.send(viewer, http.MethodGet, clientPath, "")
	w.t.Cleanup(func() { response.Body.Close() })
	same(w.t, response.StatusCode, http.StatusOK)
	return client{response.Body, bufio.NewScanner(response.Body)}
}

// next returns the next message, and the id of its call.
func (c client) next() (message, id string) {
	for c.lines.Scan() {
		if data, ok := strings.CutPrefix(c.lines.Text(), "data: "); ok {
			return data, gjson.Get(data, "callRendererFunction.functionCallId").Str
		}
	}
	return "", ""
}

func (w *world) answer(token, id, member string) string {
	return w.as(token, http.MethodPost, clientPath, `{"version":"1.0","rendererFunctionResponse":{"functionCallId":"`+id+`",`+member+`}}`).Get("code").Str
}

func (w *world) begin(timeout time.Duration) {
	w.post("/v1/workflows/visit/start", fmt.Sprintf(`{"lineage":"visit","input":%d}`, timeout))
}

func (w *world) visited() string {
	got, err := visit.Run(w.t.Context(), w.Runtime, "visit", 0)
	return ending(raw(got), err)
}

func TestAWorkflowWaitsForAClientAndThenForItsAnswer(t *testing.T) {
	w := open(t, principals, "", visit)
	w.begin(0)
	w.advance(0)
	same(t, w.effect(), "queued a2ui.client.absent")

	c := w.connect()
	w.elapsed.Add(int64(time.Second))
	idle := make(chan error)
	go func() { idle <- w.Idle(t.Context()) }()
	message, id := c.next()
	same(t, id, w.get("/v1/effects").Get("effects.0.id").Str)
	same(t, message, `{"version":"1.0","callRendererFunction":{"functionCallId":"`+id+
		`","callFunction":{"@call":"measure","catalogId":"example.com:device","args":{"unit":"px\n"}}}}`)

	same(t, w.answer("wrong", id, `"value":1`), "auth.token.invalid")
	same(t, w.answer("other-token", id, `"value":1`), "a2ui.call.unknown")
	same(t, w.answer(viewer, id, `"value":`), "a2ui.message.invalid")
	same(t, w.answer(viewer, id, `"value":`+big), "")
	same(t, w.effect(), "succeeded")
	same(t, w.answer(viewer, id, `"value":2`), "a2ui.call.unknown")
	must(t, <-idle)
	w.restart()
	same(t, w.visited(), big)
	same(t, w.as(viewer, http.MethodGet, "/v1/lineages/another/a2ui", "").Get("status").Int(), http.StatusForbidden)
	same(t, w.transient("a2ui.callFunction", `{"catalog":"c","function":"f"}`), "failed effect.mode.violation")
}

func TestAClientsErrorIsTyped(t *testing.T) {
	w := open(t, principals, "", visit)
	c := w.connect()
	w.begin(0)
	_, id := c.next()
	same(t, w.answer(viewer, id, `"error":{"code":"INVALID_FUNCTION_CALL","message":"no"}`), "")
	same(t, w.visited(), "the client said INVALID_FUNCTION_CALL")
}

func TestACallThatAClientWasGivenParksIfNoAnswerComes(t *testing.T) {
	for code, then := range map[string]func(*world, client){
		"a2ui.timeout":     func(*world, client) {},
		"a2ui.client.lost": func(_ *world, c client) { c.Close() },
		"attempt.interrupted": func(w *world, _ client) { // a crash leaves the files as they are now
			crashed := w.t.TempDir()
			must(w.t, os.CopyFS(crashed, os.DirFS(w.dir)))
			must(w.t, os.RemoveAll(filepath.Join(crashed, ".tarski", "store.db-shm")))
			w.dir = crashed
			w.start()
		},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			w := open(t, principals, "", visit)
			c := w.connect()
			w.begin(map[string]time.Duration{"a2ui.timeout": time.Second}[code])
			_, id := c.next()
			then(w, c)
			w.advance(0)
			w.connect()
			w.advance(time.Hour)
			same(t, w.effect(), "reconcile_required "+code)
			same(t, w.get("/v1/reconcile").Get("attempts.0.attempt_id").Str, id+".1")
			same(t, w.answer(viewer, id, `"value":1`), "a2ui.call.unknown")
		})
	}
}
