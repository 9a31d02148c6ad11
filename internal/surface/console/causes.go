package console

import (
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// cause says in plain words what happened, and what an operator can do.
type cause struct{ What, Do string }

var blocks = map[string]cause{
	"http.credential.unresolved": {"Its credential is not set, so it could not be sent.", "Set the credential. It then goes on by itself."},
	"http.credential.rejected":   {"The provider rejected its credential.", "Replace the credential, and it goes on by itself. Unblock it to try the same one again."},
	lineage.CodeBackfill:         {"A change to the rules derived it from earlier history.", "Unblock it if it should go out now. Otherwise cancel it."},
	lineage.CodeConflict:         {"The rules derived it with rival values at once.", "Unblock it to send the values shown. Otherwise cancel it."},
	lineage.CodeSaturated:        {"Its queue is full.", "It goes on by itself when there is room. Check that the queue is moving."},
	lineage.CodeOverQuota:        {"Its tenant is over a quota.", "Unblock it when the quota allows. Otherwise cancel it."},
	lineage.CodeRestored:         {"It was admitted after a restore, and may have been sent before.", "Ask the provider, then resolve it, or unblock it once the restore has ended."},
}

var parkings = map[string]string{
	lineage.CodeInterrupted: "The runtime stopped in the middle of an attempt.",
	lineage.CodeLeaseLost:   "The node that was sending it went silent.",
	lineage.CodeExhausted:   "Its retries ran out.",
	lineage.CodeKeyExpired:  "Its idempotency key expired before an answer came.",
	lineage.CodeCancelled:   "It was cancelled after an attempt had gone out.",
	lineage.CodeOverdue:     "The provider did not finish in time.",
	egress.CodeTimeout:      "It was sent, and no answer came in time.",
	egress.CodeLost:         "It was sent, and the connection dropped before the answer.",
	lineage.CodeRestored:    "The store was restored from a backup that may lack its last attempt.",
}

func causeOf(e lineage.EffectView) cause {
	switch e.State {
	case record.Parked.String():
		what, known := parkings[e.Code]
		if status, answered := strings.CutPrefix(e.Code, "http.status."); answered {
			what = "The provider answered " + status + "."
		} else if !known {
			what = "Its last attempt ended without a usable answer."
		}
		if e.Unsettled == 0 {
			return cause{what, "Decide whether to try again or give it up."}
		}
		return cause{what + " It may or may not have happened.", "Find out from the provider, then record the outcome."}
	case record.Blocked.String():
		if known, found := blocks[e.Code]; found {
			return known
		}
		return cause{"It cannot start.", "Mend the cause and unblock it. Otherwise cancel it."}
	case record.Failed.String():
		return cause{What: "It failed, and nothing more will be sent unless you retry it."}
	case record.InFlight.String():
		return cause{What: "An attempt is under way."}
	case record.Queued.String():
		return cause{What: queuedBecause(e)}
	}
	return cause{What: "It succeeded."}
}

func queuedBecause(e lineage.EffectView) string {
	switch {
	case e.WaitsFor == "held":
		return "A hold keeps it from starting."
	case e.WaitsFor != "":
		return "It waits for an earlier generation of its identity."
	case !e.NotBefore.IsZero():
		return "It is due " + ago(e.NotBefore) + "."
	}
	return "It waits for its turn in the queue."
}

func holdCause(code string) cause {
	switch {
	case code == lineage.CodeViolated:
		return cause{"An invariant is violated, so the intents that it covers wait.", "Correct the data, or waive this one match."}
	case code == lineage.CodeQuarantined:
		return cause{"An observation was stored without rows, so the rules have not seen it.", "Mend the mapper or the sender, or waive it to dismiss it."}
	case code == lineage.CodeRunaway:
		return cause{"Admissions kept causing each other, so the whole lineage waits.", "Mend the rules, or waive it to let the chain go on."}
	case strings.HasPrefix(code, "workflow."):
		return cause{"The run cannot go on under the code that is deployed.", "Deploy code that fits its history, or cancel the run."}
	}
	return cause{"The app cannot evaluate this lineage's history, so the whole lineage waits.", "Mend the app. A waiver goes on with facts missing."}
}

func stateName(state string) string {
	if state == record.Parked.String() {
		return "parked"
	}
	return strings.ReplaceAll(state, "_", " ")
}
