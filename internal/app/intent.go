package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/capability/sandbox"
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
	Queue       *effect.QueuePolicy
	ReceiptKind string
	// Model is true of an llm.complete intent.
	Model bool
	// Calls is the tool or workflow of a tool.call or workflow.start intent. Borrowed is true if
	// that is the binary's, so that the app's files alone do not settle the intent's terms.
	Calls    string
	Borrowed bool
	// ofTool is true if it only stands for the input of a manifest tool.
	ofTool bool
	// Log is true of a log.dev intent, whose rows go to the diagnostic log and are never admitted.
	// Only its Name, Relation and Columns are set.
	Log bool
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

const (
	resultKind = "effect.result"
	// logCapability makes no effect, so it is not among the capabilities that do.
	logCapability = "log.dev"
)

// capability is one value of a binding's capability key.
type capability struct {
	// receiptKind is the one that a binding has unless bind sets the intent's.
	receiptKind string
	// members are those that its receipts have beside every receipt's.
	members []string
	// bind reads the keys that are the capability's own. The intent's Relation is nil if no rule
	// file declares it.
	bind func(l *loader, entry *manifest.Key, intent *Intent)
}

var capabilities = map[string]capability{
	httpfetch.Name:  {resultKind, httpMembers, (*loader).bindHTTP},
	blob.PutName:    {resultKind, []string{"blob"}, bindBlob(blob.BindPut)},
	blob.GetName:    {resultKind, []string{"blob", "content", "content_base64"}, bindBlob(blob.BindGet)},
	llm.Name:        {"", llm.ReceiptMembers, (*loader).bindModel},
	sandbox.Name:    {resultKind, []string{"output", "error"}, (*loader).bindSandbox},
	mcptool.Name:    {resultKind, callMembers, (*loader).bindMCP},
	timer.Name:      {timer.ReceiptKind, []string{"at"}, bindTimer},
	callCapability:  {resultKind, callMembers, (*loader).bindCall},
	startCapability: {resultKind, callMembers, (*loader).bindStart},
}

// receiptKinds returns each kind of receipt, with the members that one of that kind may have.
func (l *loader) receiptKinds() map[string][]string {
	kinds := map[string][]string{}
	for _, c := range capabilities {
		kinds[c.receiptKind] = append(kinds[c.receiptKind], c.members...)
	}
	for _, r := range l.receipts {
		kinds[r.Kind] = append(kinds[r.Kind], r.Members...)
	}
	delete(kinds, "")
	for kind, members := range kinds {
		slices.Sort(members)
		kinds[kind] = slices.Compact(members)
	}
	return kinds
}

func (l *loader) declareIntents() {
	l.intents = map[string]*Intent{}
	for _, r := range l.Program.Relations {
		if isIntent(r.Name) {
			l.intents[r.Name] = &Intent{Name: r.Name, Relation: r, Of: l.Program.Relation(ofName(r.Name)), Columns: value.ColumnNames(r.Columns), Log: l.logs(r.Name)}
		}
	}
	l.Intents = slices.SortedFunc(maps.Values(l.intents), func(a, b *Intent) int { return strings.Compare(a.Name, b.Name) })
}

// logs reports whether an intent is bound to log.dev, which must be known before rules are checked.
func (l *loader) logs(intent string) bool {
	entry := l.bound[intent]
	return entry != nil && entry.Find("capability").Any() == logCapability
}

func (l *loader) readBindings(*manifest.Key) {
	l.receipts = map[string]mapper.Receipt{}
	var undeclared []string
	for _, entry := range l.bindings {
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
	if name.Word("") == logCapability {
		// Any binding may have these. Nothing is admitted here, so they are only checked.
		entry.Get("on_change").Choice(onChangeNames...)
		readIdentity(entry.Get("identity_keys"), new(*intent))
		l.readReceiptKind(entry, intent)
		l.receipts[intent.Name] = mapper.Receipt{None: true}
		return
	}
	c, known := capabilities[name.Word("")]
	if !known {
		if names := slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(capabilities)), logCapability))); !name.Failed() {
			name.Errorf("binding.capability.unknown", "no capability %q", name.Text()).WithHint("there are %s", strings.Join(names, ", ")).Suggest(name.Text(), names)
		}
		entry.Entries() // which keys belong here depends on the capability
		l.receipts[intent.Name] = mapper.Receipt{}
		return
	}
	retry := effect.DefaultRetry()
	intent.Retry, intent.ReceiptKind = &retry, c.receiptKind
	intent.OnChange = OnChange(slices.Index(onChangeNames, entry.Get("on_change").Choice(onChangeNames...)))
	identity := readIdentity(entry.Get("identity_keys"), intent)
	c.bind(l, entry, intent)
	l.readReceiptKind(entry, intent)
	l.receipts[intent.Name] = mapper.Receipt{Kind: intent.ReceiptKind, Members: c.members, Identity: identity}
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
