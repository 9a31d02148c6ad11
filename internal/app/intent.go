package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Intent is an intent relation with its binding.
type Intent struct {
	// Name is the full name, such as "intent.refund".
	Name string
	// Of is effect.of.NAME: the effect's id, then the intent's columns.
	Relation, Of *check.Relation
	Columns      []string
	// Keys has the identity columns, in column order.
	Keys     []int
	OnChange OnChange
	Binder   effect.Binder
	Retry    *effect.RetryPolicy
	// Queue is nil for a timer.
	Queue *effect.QueuePolicy
	// Partition has the column for each of the queue's PartitionBy.
	Partition []int
	// Priority is the column of the queue's PriorityBy, or -1.
	Priority    int
	ReceiptKind string
}

// OnChange is what happens when an admitted identity is derived again with other values.
type OnChange uint8

// The values of on_change.
const (
	// Conflict raises effect.conflict, and sends nothing more.
	Conflict OnChange = iota
	// Ignore sends nothing more.
	Ignore
	// Send admits the next generation.
	Send
)

var onChangeNames = []string{"conflict", "ignore", "send"}

func (c OnChange) String() string { return onChangeNames[c] }

// capability is one value of a binding's capability key.
type capability struct {
	receiptKind string
	// bind reads the keys that are the capability's own. The intent's Relation is nil if no rule
	// file declares it.
	bind func(l *loader, entry *manifest.Key, intent *Intent)
}

var capabilities = map[string]capability{
	httpfetch.Name: {"effect.result", (*loader).bindHTTP},
	timer.Name:     {timer.ReceiptKind, bindTimer},
}

func receiptKinds() []string {
	var kinds []string
	for _, c := range capabilities {
		kinds = append(kinds, c.receiptKind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func (l *loader) declareIntents() {
	l.intents = map[string]*Intent{}
	for _, r := range l.Program.Relations {
		if isIntent(r.Name) {
			l.intents[r.Name] = &Intent{Name: r.Name, Relation: r, Of: l.Program.Relation(ofName(r.Name)), Columns: manifest.ColumnNames(r.Columns)}
		}
	}
	l.Intents = slices.SortedFunc(maps.Values(l.intents), func(a, b *Intent) int { return strings.Compare(a.Name, b.Name) })
}

func (l *loader) readBindings(root *manifest.Key) {
	l.receipts = map[string]mapper.Receipt{}
	var undeclared []string
	for _, entry := range root.Get("capabilities").Get("intents").Entries() {
		intent := l.intents[entry.Name]
		if intent == nil {
			intent, undeclared = &Intent{Name: entry.Name}, append(undeclared, entry.Name)
			l.warn(entry.Place(diag.New("binding.intent.undeclared", "no rule file declares %s, so nothing uses this binding", entry.Name).
				Suggest(entry.Name, slices.Collect(maps.Keys(l.intents)))))
		}
		if !isIntent(entry.Name) {
			entry.Invalid("a binding has its intent's full name, in quotes").WithHint(`as in [capabilities.intents."intent.refund"]`)
			continue
		}
		l.readBinding(entry, intent)
	}
	for _, intent := range l.Intents {
		if _, bound := l.receipts[intent.Name]; bound {
			continue
		}
		e := intent.Relation.Errorf("binding.missing", "%s has no binding", intent.Name).WithHint("add [capabilities.intents.%q] to %s", intent.Name, manifestFile)
		if nearest, slip := diag.Nearest(intent.Name, undeclared); slip {
			e.Hint = manifestFile + " binds " + nearest + ": is one of them misspelt?"
		}
		l.fail(e)
	}
}

func (l *loader) readBinding(entry *manifest.Key, intent *Intent) {
	name := entry.Need("capability")
	c, known := capabilities[name.Word("")]
	if !known {
		if names := slices.Sorted(maps.Keys(capabilities)); !name.Failed() {
			name.Errorf("binding.capability.unknown", "no capability %q", name.Text()).WithHint("there are %s", strings.Join(names, ", ")).Suggest(name.Text(), names)
		}
		entry.Entries() // which keys belong here depends on the capability
		l.receipts[intent.Name] = mapper.Receipt{}
		return
	}
	retry := effect.DefaultRetry()
	intent.Retry, intent.Priority, intent.ReceiptKind = &retry, -1, c.receiptKind
	intent.OnChange = OnChange(slices.Index(onChangeNames, entry.Get("on_change").Choice(onChangeNames...)))
	l.receipts[intent.Name] = mapper.Receipt{Kind: c.receiptKind, Identity: readIdentity(entry.Get("identity_keys"), intent)}
	c.bind(l, entry, intent)
}

// readIdentity sets the intent's Keys, and returns their columns if they are known.
func readIdentity(keys *manifest.Key, intent *Intent) []value.Column {
	if intent.Relation == nil {
		keys.Words()
		return nil
	}
	if keys.Set() {
		intent.Keys = keys.Columns(intent.Name, intent.Relation.Columns)
		slices.Sort(intent.Keys)
	} else {
		for i := range intent.Columns {
			intent.Keys = append(intent.Keys, i)
		}
	}
	if keys.Failed() {
		return nil
	}
	identity := make([]value.Column, len(intent.Keys))
	for i, c := range intent.Keys {
		identity[i] = intent.Relation.Columns[c]
	}
	return identity
}
