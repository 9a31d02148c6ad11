//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestADamagedStoreIsACodedErrorAndIsNeverMisread(t *testing.T) {
	t.Parallel()
	const store = ".tarski/store.db"
	p := newProvider(t, accept)
	original := newApp(t, "calls", p)
	calls, _ := writes(20)
	original.work(fine, calls...)
	good := original.read(store)
	reads := [][]string{{"facts", "answered"}, {"effects", "list"}, {"log", "--json"}}
	var answers []string
	for _, args := range reads {
		answers = append(answers, original.run(fine, args...).stdout.String())
	}

	flip := func(at int) string { return good[:at] + string([]byte{good[at] ^ 1}) + good[at+1:] }
	noticeable := map[string]string{
		"emptied":                 "",
		"cut in its header":       good[:50],
		"cut in half":             good[:len(good)/2],
		"short of its last bytes": good[:len(good)-100],
		"a flip in its header":    flip(0),
		"a changed order":         strings.ReplaceAll(good, "order-7", "order-6"),
		"a changed receipt":       strings.ReplaceAll(good, "id/order-19", "id/order-18"),
	}
	check := func(name, damaged string, mustNotice bool) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, "calls", p)
			a.write(store, damaged)
			for i, args := range reads {
				switch read := a.start(args...); {
				case read.status() != fine:
					read.await(`store\.(corrupt|foreign)`)
				case mustNotice || read.stdout.String() != answers[i]:
					t.Errorf("%v read the damaged store as:\n%s", args, read.output())
				}
			}
			if run := a.feed(strings.Join(calls, "\n"), "run", "-"); run.status() != fine || mustNotice {
				run.await(`store\.(corrupt|foreign)`)
			}
			if sent := len(p.received()); sent != len(calls) {
				t.Errorf("the provider has had %d requests for %d orders", sent, len(calls))
			}
		})
	}
	for name, damaged := range noticeable {
		check(name, damaged, true)
	}
	// These may land in unused space, and then change nothing.
	for at := len(good) - 7; at > 0; at -= len(good) / 16 {
		check(fmt.Sprint("a flip at ", at), flip(at), false)
	}
}
