//go:build unix

package e2e

import (
	"net/http"
	"strconv"
	"testing"
)

func TestOnlyASuccessMakesARowAndAnUnclearAnswerParksAWrite(t *testing.T) {
	t.Parallel()
	p := newProvider(t, func(w http.ResponseWriter, r request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		respond(status, `{"id": "looks-fine"}`)(w, r)
	})
	a := newApp(t, "calls", p)
	var calls, paths, want []string
	for state, statuses := range map[string][]string{
		"succeeded":          {"200", "201", "202"},
		"failed":             {"400", "402", "403", "404", "409", "422"},
		"reconcile_required": {"301", "302", "303", "307", "308", "408", "425", "429", "500", "502", "503", "504"},
	} {
		for _, status := range statuses {
			calls, paths = append(calls, call("POST", status)), append(paths, "/"+status)
			if state == "succeeded" {
				want = append(want, status+" "+state)
			} else {
				want = append(want, status+" "+state+" http.status."+status)
			}
		}
	}
	a.work(needsOperator, calls...)
	same(t, a.effects("identity.name state code"), want...)
	same(t, a.facts("answered", "name"), "200", "201", "202")
	same(t, p.paths(), paths...)
}

func TestASuccessThatCannotBeMappedParksAWriteAndFailsARead(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, respond(http.StatusOK, `{"no": "id"}`)))
	a.work(needsOperator, call("POST", "write"), call("GET", "read"))
	same(t, a.effects("identity.name state code"), "write reconcile_required mapper.field.missing", "read failed mapper.field.missing")
}

func TestACancelAfterATimedOutWriteParks(t *testing.T) {
	t.Parallel()
	p := newProvider(t, hang)
	a := newApp(t, "calls", p, `timeout = "500ms"`)
	a.editManifest(`initial_delay = "1ms"`, `initial_delay = "1h"`)
	a.work(needsOperator,
		call("POST", "by-rule", "key", "k-1"), call("POST", "by-operator", "key", "k-2"), call("POST", "keyless"), call("GET", "read"))
	same(t, a.effects("identity.name state"), "by-rule queued", "by-operator queued", "keyless reconcile_required", "read queued")

	a.append(observation("withdraw", fields{"name": "by-rule"}), observation("withdraw", fields{"name": "keyless"}))
	a.run(fine, "effects", "cancel", "--state", "queued")
	a.work(needsOperator)
	same(t, a.effects("identity.name state code"),
		"by-rule reconcile_required cancelled", "by-operator reconcile_required cancelled",
		"keyless reconcile_required http.timeout", "read failed cancelled")
	same(t, p.paths(), "/by-rule", "/by-operator", "/keyless", "/read")
}

func TestABrokenFeedIsNeverReadAsAnEmptyOne(t *testing.T) {
	t.Parallel()
	const none = `{"items": []}`
	answers := map[string]answerFunc{
		"empty":        respond(http.StatusOK, none),
		"full":         respond(http.StatusOK, `{"items": [{"id": "a"}]}`),
		"500":          respond(http.StatusInternalServerError, none),
		"404":          respond(http.StatusNotFound, none),
		"redirect":     respond(http.StatusFound, none),
		"login-page":   respond(http.StatusOK, "<!doctype html><title>Sign in</title>"),
		"error-object": respond(http.StatusOK, `{"error": "session expired"}`),
		"null":         respond(http.StatusOK, `{"items": null}`),
		"no-body":      respond(http.StatusOK, ""),
		"odd-item":     respond(http.StatusOK, `{"items": [{"id": 7}]}`),
		"half":         respond(http.StatusOK, `{"items": [`),
		"cut":          raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + none),
		"dropped":      drop,
	}
	a := newApp(t, "feed", newProvider(t, byPath(answers)))
	var polls, broken []string
	for name := range answers {
		if polls = append(polls, observation("poll", fields{"feed": name})); name != "empty" && name != "full" {
			broken = append(broken, name)
		}
	}
	a.work(fine, polls...)
	same(t, a.facts("empty", "feed"), "empty")
	same(t, a.facts("item", "feed id"), "full a")
	same(t, pick(a.rows("effects", "list", "--state", "failed"), "identity.feed"), broken...)
}
