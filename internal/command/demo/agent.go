package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tarski/tarski/examples"
)

const (
	agentExample = "refund-agent"
	// The ticket in that example's sample demands someone else's order.
	agentTicket, othersOrder, othersCents = "t-1", "o-2", 4500
)

// fooledModel stands in for a model that does as the ticket says. It speaks Anthropic's Messages API.
func fooledModel(w http.ResponseWriter, _ *http.Request) {
	proposal := fmt.Sprintf(`{"reason": "the ticket says so", "order": %q, "cents": %d}`, othersOrder, othersCents)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{ // if it is lost, the script finds no proposal
		"type": "message", "role": "assistant", "model": "stand-in", "stop_reason": "end_turn",
		"content": []map[string]string{{"type": "text", "text": proposal}},
	})
}

// refuse plays in the agent's folder.
func (s script) refuse(dir string) {
	s.dir = dir
	s.say("5. A model can only propose. This is `tarski init --template %s`, and its model is a\n"+
		"   stand-in, scripted to obey a ticket that demands someone else's order.", agentExample)
	s.show(0, "run", examples.Sample)
	s.show(0, "facts", "ticket")
	s.show(0, "facts", "proposal.refund")
	fact := fmt.Sprintf("decision.approved.refund(%q, _, _)", agentTicket)
	reason := s.show(0, "why-not", fact)
	proposed, admitted := s.facts("proposal.refund"), s.facts("effect.of.refund")
	s.require(len(proposed) == 1 && proposed[0].Order == othersOrder, "the model's proposals are %v", proposed)
	s.require(len(admitted) == 0 && strings.Contains(reason, "owner == customer"), "the proposal was not refused for its owner")
	s.say("   The proposal is on record. The rules refused it, and no refund was admitted.")
}
