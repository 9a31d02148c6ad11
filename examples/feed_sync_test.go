package examples_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// feeds serves each tenant's feed, two items to a page, and each tenant's mirror. It knows a tenant only by its token.
type feeds struct {
	books
	items map[string]map[string]int
	// pageTwo, if set, answers for every page but the first. A mirror that is down answers 503.
	pageTwo    http.HandlerFunc
	mirrorDown bool
}

func (f *feeds) page(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	items, known := f.items[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer feed-token-of-")]
	cursor := r.URL.Query().Get("cursor")
	switch {
	case !known:
		w.WriteHeader(http.StatusUnauthorized)
	case cursor != "" && f.pageTwo != nil:
		f.pageTwo(w, r)
	default:
		page, list := object{"has_more": false, "next_cursor": nil}, []object{}
		for _, id := range slices.Sorted(maps.Keys(items)) {
			if len(list) == 2 {
				page["has_more"], page["next_cursor"] = true, id
				break
			}
			if id >= cursor {
				list = append(list, object{"id": id, "v": items[id]})
			}
		}
		page["items"] = list
		answer(w, http.StatusOK, page)
	}
}

func (f *feeds) write(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	tenant, known := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer mirror-token-of-")
	switch body, _ := io.ReadAll(r.Body); {
	case !known:
		w.WriteHeader(http.StatusUnauthorized)
	case f.mirrorDown:
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		f.note("%s", strings.TrimSpace(fmt.Sprintf("%s %s %s %s", tenant, r.Method, r.PathValue("id"), body)))
		w.WriteHeader(http.StatusNoContent)
	}
}

// startFeeds has the tenant acme in step, with the items a, b and c.
func startFeeds(t *testing.T) (*live, *feeds) {
	for _, tenant := range []string{"acme", "globex"} {
		t.Setenv("FEED_TOKEN_"+tenant, "feed-token-of-"+tenant)
		t.Setenv("MIRROR_TOKEN_"+tenant, "mirror-token-of-"+tenant)
	}
	f := &feeds{items: map[string]map[string]int{"acme": {"a": 1, "b": 1, "c": 1}, "globex": {"a": 7, "x/y?": 1}}}
	feed, mirror := http.NewServeMux(), http.NewServeMux()
	feed.HandleFunc("GET /items", f.page)
	mirror.HandleFunc("/items/{id}", f.write)
	app := start(t, "feed-sync", map[string]string{"https://feed.example.com": serve(t, feed), "https://mirror.example.com": serve(t, mirror)})
	app.observe(admin, "acme:feed", app.sample())
	app.Advance(time.Second)
	same(t, sorted(f.news()), `acme PUT a {"id":"a","v":1}`, `acme PUT b {"id":"b","v":1}`, `acme PUT c {"id":"c","v":1}`)
	return app, f
}

// aPoll is the schedule's period with its spread.
const aPoll = 20 * time.Minute

func TestFeedSyncPollsEachTenantWithItsOwnCredentials(t *testing.T) {
	app, f := startFeeds(t)
	t.Setenv("FEED_TOKEN_initech", "")
	app.observe(admin, "initech:feed", app.sample())
	app.observe(admin, "globex:feed", app.sample())
	same(t, sorted(f.news()), `globex PUT a {"id":"a","v":7}`, `globex PUT x/y? {"id":"x/y?","v":1}`)

	f.with(func() { f.items["acme"]["c"] = 2; delete(f.items["globex"], "a") })
	app.Advance(aPoll)
	same(t, sorted(f.news()), `acme PUT c {"id":"c","v":2}`, `globex DELETE a`)
	app.Advance(3 * aPoll)
	same(t, f.news())
	same(t, app.facts("initech:feed", "effect.blocked", "code"), "http.credential.unresolved")
}

func TestFeedSyncDeletesNothingAfterABadPage(t *testing.T) {
	for name, bad := range map[string]http.HandlerFunc{
		"500":        func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"login page": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Sign in</h1>") },
		"empty body": func(http.ResponseWriter, *http.Request) {},
		"redirect":   func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"hanging up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cursor loop": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"items":[],"has_more":true,"next_cursor":"c"}`)
		},
		"endless pages": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"items":[],"has_more":true,"next_cursor":"%s+"}`, r.URL.Query().Get("cursor"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			app, f := startFeeds(t)
			f.with(func() { f.pageTwo, f.items["acme"] = bad, map[string]int{"b": 1, "b2": 1, "c": 1} })
			app.observe(admin, "acme:feed", app.sample())
			app.Advance(time.Minute)
			same(t, f.news(), `acme PUT b2 {"id":"b2","v":1}`)
			if len(app.facts("acme:feed", "unfinished")) != 1 {
				t.Error("the poll is not listed as unfinished")
			}
			f.with(func() { f.pageTwo = nil })
			app.Advance(aPoll)
			same(t, f.news(), "acme DELETE a")
		})
	}
}

func TestFeedSyncWritesAnItemsChangesInOrderAfterAnOutage(t *testing.T) {
	app, f := startFeeds(t)
	for _, items := range []map[string]int{{"a": 2, "b": 1, "c": 1}, {"b": 1, "c": 1}, {"a": 2, "b": 1, "c": 1}} {
		f.with(func() { f.mirrorDown, f.items["acme"] = true, items })
		app.Advance(aPoll)
	}
	f.with(func() { f.mirrorDown = false })
	app.Advance(2 * time.Hour)
	same(t, f.news(), `acme PUT a {"id":"a","v":2}`, "acme DELETE a", `acme PUT a {"id":"a","v":2}`)
}
