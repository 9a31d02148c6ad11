package console_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
)

func TestResolvingNeedsAReasonAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", parks)
	p := d.signedIn(adminToken).get("").follow("effect?").want(200, "POST http", "The provider answered 500", "a retry does it twice")
	p.submit("resolve", "outcome", "succeeded", "reason", " ").want(400, "give a reason")
	p = p.submit("resolve", "outcome", "succeeded", "reason", "in their books", "result", "{id").want(400, "not JSON", `value="in their books"`, ">{id<", `"succeeded" required checked`)
	p = p.submit("resolve", "outcome", "succeeded", "reason", "in their books", "result", "{\r\n\"id\": \"p-9\"}").want(200, "left the effect succeeded")
	if p.forms() != nil || strings.Contains(p.get("").body, "left the effect") {
		t.Error("a form, or what was said, is still there")
	}
	p.get("facts?relation=paid").want(200, "p-9")
	wantText(t, d.log("main"), "effect.resolved by admin: in their books")
}

func TestAStaleFormDoesNotActOnANewerAttempt(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", parks, fails)
	b := d.signedIn(adminToken)
	for state, refusal := range map[string][2]string{"reconcile_required": {"resolve", "reconcile.attempt.stale"}, "failed": {"retry", "effect.changed"}} {
		p := b.get(pageOf(d.effect("main", state)))
		p.submit(refusal[0], "outcome", "retry", "reason", "once").want(200)
		d.rest()
		p = p.submit(refusal[0], "outcome", "retry", "reason", "twice").want(409, refusal[1], "Attempt 2 started")
		if strings.Contains(p.body, " checked") {
			t.Error("the outcome of one attempt is chosen for the next")
		}
	}
	if d.rest(); d.sent.Load() != 4 {
		t.Errorf("%d requests were sent", d.sent.Load())
	}
}

func TestABlockedEffectIsUnblockedOrCancelled(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", blocks)
	b, address := d.signedIn(adminToken), pageOf(d.effect("main", "blocked"))
	b.get(address).submit("unblock", "reason", "try").want(200)
	d.rest()
	b.get(address).submit("cancel", "reason", "enough").want(200, "left the effect failed")
	wantText(t, d.log("main"), "effect.unblocked by admin: try", "effect.cancelled by admin: enough")
}

func TestAWaiverReleasesOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", held)
	p := d.signedIn(adminToken).get("").follow("hold?").want(200, "Waive and release 1 intent", "invariant.no_created(")
	p.submit("waive", "reason", "r", "shown", "0123456789abcdef").want(409, "hold.changed")
	p.submit("waive", "reason", "it is meant").want(200, "released 1 intent", "Nothing needs you")
	d.rest()
	d.effect("main", "succeeded")
}

func TestAnApprovalCountsOnceAndOnlyForTheRowThatWasShown(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", waits)
	// Were a live update to change the head, a second press would be another decision.
	p := d.signedIn(adminToken).get("approvals").want(200, `name="head" value="2" data-keep`)
	d.append("main", "requested", "o", 9007199254740993)
	p = p.submit("decide", "tool", "approve").want(424, "approval.stale", "9007199254740993")
	for range 2 {
		p.submit("decide", "tool", "reject", "reason", "too much").want(200, "Nothing waits")
	}
	if log := d.log("main"); strings.Count(log, "rejected by admin") != 1 || strings.Contains(log, "approved by") {
		t.Error(log)
	}
}

func TestAQueueIsPausedResumedAndLimited(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	p := d.signedIn(adminToken).get("queues").follow("name=provider").submit("pause").want(200, "is paused")
	d.append("main", "requested", "o", succeeds)
	p = p.submit("limits", "concurrency", "3", "rate", "fast").want(400, "queue.control.invalid", "<td>paused")
	p.submit("limits", "concurrency", "3", "rate", "50/s").want(200, "of 3", "50/s")
	p.submit("limits", "reset", "true").want(200, "of 64")
	if d.sent.Load() != 0 {
		t.Error("a paused queue sent")
	}
	p.submit("resume").want(200)
	d.rest()
	d.effect("main", "succeeded")
}

func TestARunIsSignalledOrCancelled(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.startRun("await-go", "a")
	d.startRun("await-go", "b")
	b := d.signedIn(adminToken)
	b.get("runs").follow("lineage=a").want(200, "patience", `" data-keep>`).submit("signal", "name", "go", "payload", `"green"`).want(200, "badge succeeded", "green")
	b.get("runs").follow("lineage=b").submit("cancel", "reason", "not needed").want(200, "badge cancelled")
}

func TestARestoreIsAnnouncedUntilItIsEnded(t *testing.T) {
	t.Parallel()
	const banner = "was restored from a backup"
	d := newDesk(t, func(s journal.Store) { must(t, history.MarkRestored(t.Context(), s, time.Now(), time.Now())) })
	d.append("main", "requested", "o", succeeds, succeeds)
	b := d.signedIn(adminToken)
	p := b.get("").want(200, banner).follow("effect?").want(200, "may already have happened")
	if slices.Contains(p.forms(), "unblock") {
		t.Error("an unblock is offered, which would be refused")
	}
	p.submit("resolve", "outcome", "succeeded", "reason", "it went out").want(200)
	p = b.get("queues").want(200, banner).follow("restore").want(200, "knows nothing of what happened from 2", "<b>1</b> Blocked")
	p = p.submit("end", "reason", "all is redelivered").want(200, "admin ended the restore", "<b>1</b> Blocked", "tarski effects unblock --code store.restored")
	p.follow("state=blocked").follow("effect?").form("unblock")
	if d.rest(); strings.Contains(b.get("").body, banner) || d.sent.Load() != 0 {
		t.Error("the banner is still there, or a write went out")
	}
}
