package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
)

// Delivery is a webhook request whose sender has been verified.
type Delivery struct {
	// Payload is compact JSON.
	Payload []byte
	// Form is true if that is the fields of a form.
	Form   bool
	Source string
	// ID is the scheme's own, if it gave one.
	ID string
	// Flaw is set if the body could not be read as a payload.
	Flaw *diag.Error
}

// HookSecret returns what one of a webhook's references names now.
func (n *Node) HookSecret(ref credential.Ref) (*credential.Secret, error) {
	return n.secrets.Resolve(ref, "")
}

// HookTime returns the time that a delivery's is compared with.
func (n *Node) HookTime() time.Time { return n.now() }

// HookTrouble tells the operator why a webhook refuses deliveries.
func (n *Node) HookTrouble(hook *app.Webhook, cause error) {
	n.log.Warn("a webhook is refusing deliveries", "webhook", hook.Name, "error", cause)
}

// Receive records a delivery, with rows or quarantined, and returns once it is on disk.
func (n *Node) Receive(ctx context.Context, hook *app.Webhook, d Delivery) (lineage.Received, error) {
	name := hook.Lineage
	if d.Flaw == nil {
		name, d.Flaw = hook.Route(d.Payload)
		d.identify(hook)
	}
	delivery := lineage.Delivery{
		Observation: lineage.Observation{Kind: hook.Kind, Payload: d.Payload, Form: d.Form, ID: shortID(d.ID), Source: d.Source},
		Actor:       "webhook:" + hook.Name, Flaw: d.Flaw,
	}
	if d.ID != "" {
		delivery.Mark = hook.Name + " " + delivery.ID
	}
	return n.deliver(ctx, name, delivery)
}

type receiveRequest struct {
	Lineage  string
	Delivery lineage.Delivery
}

func (receiveRequest) kind() kind { return kind{name: "receive"} }

func (r receiveRequest) run(ctx context.Context, n *Node) (lineage.Received, error) {
	var received lineage.Received
	err := n.intake(ctx, r.Lineage, func(t *turn) (err error) {
		received, err = t.state.Receive(r.Delivery, n.fullQueues(), n.now())
		return err
	})
	if err != nil {
		return lineage.Received{}, err
	}
	if received.Quarantined != "" && !received.Duplicate {
		n.log.Warn("a webhook was stored without rows", "lineage", r.Lineage, "head", received.Head, "code", received.Quarantined)
	}
	return received, nil
}

// identify puts the id at the hook's id_path in place of the scheme's.
func (d *Delivery) identify(hook *app.Webhook) {
	if hook.ID == nil {
		return
	}
	if id := hook.ID.Label(d.Payload); id != "" {
		d.ID = id
		return
	}
	d.Flaw = cmp.Or(d.Flaw, diag.New("webhook.id.missing", "the payload has no text or number at %s", hook.ID))
}

// shortID stands in for an id that is too long to keep, or is not text. It is stored, so its form never changes.
func shortID(id string) string {
	if len(id) > 256 || !utf8.ValidString(id) {
		sum := sha256.Sum256([]byte(id))
		return hex.EncodeToString(sum[:16])
	}
	return id
}
