package console

import (
	"regexp"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// command is a line for an operator to paste into a shell, and when to.
type command struct{ When, Line string }

// A tool may make up any code, and a shell must not act on one. A lineage's name is always plain.
var plainCode = regexp.MustCompile(`^\w[\w.-]*$`)

// commandsFor says how to change at once all effects that have a state and a code, in one lineage or in all.
func commandsFor(state, code, name string) []command {
	if !plainCode.MatchString(code) {
		return nil
	}
	selection := " --code " + code
	if name != "" {
		selection += " --lineage " + name
	}
	selection += ` --reason "WHY"`
	switch state {
	case record.Parked.String():
		return []command{{
			"Only if the provider says the same of every one. The outcome is succeeded, failed or retry",
			"tarski reconcile resolve --outcome OUTCOME" + selection,
		}}
	case record.Blocked.String():
		send := "To send them all"
		if code == lineage.CodeRestored {
			send = "To send them all, once the restore has ended and those that did go out are resolved"
		}
		return []command{{send, "tarski effects unblock" + selection}, {"To give them all up", "tarski effects cancel --state blocked" + selection}}
	case record.Failed.String():
		return []command{{"To send them all again", "tarski effects retry" + selection}}
	}
	return nil
}
