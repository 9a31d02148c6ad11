package mapper

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
)

const (
	defaultPayloadLimit = 1 << 20
	defaultReceiptLimit = 10 << 20
)

// Scope is the rest of the app, as far as mappers refer to it.
type Scope struct {
	Program *check.Program
	// Broken names relations whose declarations have been reported as unreadable.
	Broken []string
	Files  map[string][]byte
	// Receipts is by the name of the bound intent.
	Receipts map[string]Receipt
	// ReceiptKinds has, for each kind of receipt, the members that one of them may have.
	ReceiptKinds map[string][]string
	// Models has, for each kind of a model's receipts, the members that hold what the model wrote.
	Models   map[string][]string
	Proposes func(*check.Relation) bool
	// Internal reports whether a kind that is no receipt's is kept from mappers.
	Internal func(kind string) bool
}

// Feed is one relation that one mapper fills.
type Feed struct {
	// Intent is empty unless the mapper takes only that binding's receipts.
	Kind, Intent string
	Relation     *check.Relation
	At           *manifest.Key
}

type reader struct {
	Scope
	set      *Set
	feeds    []Feed
	scripts  map[string]*script
	problems diag.List
}

// Read reads [[mappers]] entries. Problems in the manifest are reported at their keys; those in
// script files are returned. The Set is usable only if there are neither.
func Read(entries []*manifest.Key, scope Scope) (*Set, []Feed, diag.List) {
	r := reader{Scope: scope, scripts: map[string]*script{}}
	r.set = &Set{byKind: map[string][]*mapper{}, filled: map[*check.Relation]*target{}}
	for _, entry := range entries {
		m := r.mapper(entry)
		r.gateModel(m, entry)
		r.readClassified(m, entry)
		r.set.byKind[m.kind] = append(r.set.byKind[m.kind], m)
	}
	return r.set, r.feeds, r.problems
}

func (r *reader) mapper(entry *manifest.Key) *mapper {
	m := &mapper{pos: entry.Pos(), limit: defaultPayloadLimit}
	m.nodes.route(inPayload, nil)
	r.readKind(m, entry.Need("kind"), entry.Get("intent"))
	m.limit = entry.Get("payload_limit").Size(m.limit)
	from := inPayload
	if entry.Get("each").Set() {
		from = inElement
	}
	m.readWhere(entry.Get("where"), "", from)
	if m.receipt && !slices.ContainsFunc(m.where, func(c condition) bool {
		return c.path != nil && (m.isAt(c.path, "outcome") || m.isAt(c.path, "response", "status"))
	}) {
		m.where = slices.Insert(m.where, 0, m.onlyDone(entry))
	}
	if file := entry.Get("script"); file.Set() {
		for _, name := range []string{"relation", "columns", "each", "defaults"} {
			if key := entry.Get(name); key.Set() {
				key.Errorf("manifest.key.conflict", "a mapper with a script makes its own rows, and lists their relations in relations")
			}
		}
		m.script = r.readScript(file)
		relations := entry.Need("relations")
		if relations.Set() && len(relations.Items()) == 0 {
			relations.Invalid("list the relations that the script fills")
		}
		r.readTargets(m, relations.Items(), entry.Get("key"))
		return m
	}
	if key := entry.Get("relations"); key.Set() {
		key.Errorf("manifest.key.conflict", "only a mapper with a script has relations").WithHint("write one mapper for each relation")
	}
	r.readTargets(m, []*manifest.Key{entry.Need("relation")}, entry.Get("key"))
	m.readColumns(entry)
	return m
}

func (r *reader) readKind(m *mapper, kind, intent *manifest.Key) {
	m.kind, m.intent = kind.Word(""), intent.Word("")
	var members []string
	if members, m.receipt = r.ReceiptKinds[m.kind]; m.receipt {
		m.limit, m.members = defaultReceiptLimit, slices.Concat(receiptMembers, members)
		m.findBody()
	} else if r.Internal(m.kind) {
		kinds := slices.Sorted(maps.Keys(r.ReceiptKinds))
		kind.Invalid("%q belongs to the runtime, and is not a receipt", m.kind).
			WithHint("the receipts are %s", strings.Join(kinds, ", ")).Suggest(m.kind, kinds)
	}
	if m.intent == "" || kind.Failed() {
		return
	}
	switch receipt, bound := r.Receipts[m.intent]; {
	case !bound:
		intent.Errorf("mapper.intent.unknown", "no binding is named %q", m.intent).
			Suggest("intent."+strings.TrimPrefix(m.intent, "intent."), slices.Collect(maps.Keys(r.Receipts)))
	case receipt.None:
		intent.Errorf("manifest.key.conflict", "%s has no receipts", m.intent)
	case receipt.Kind != m.kind && receipt.Kind != "":
		intent.Errorf("manifest.key.conflict", "the receipts of %s have the kind %q, not %q", m.intent, receipt.Kind, m.kind).
			WithHint("to pick other observations by a field, use where")
	case receipt.Kind != "":
		m.identity, m.members = receipt.Identity, slices.Concat(receiptMembers, receipt.Members)
	}
}

// readTargets reads the relations that a mapper fills. Their key is one list for all, or a table
// of lists by relation.
func (r *reader) readTargets(m *mapper, names []*manifest.Key, keys *manifest.Key) {
	for _, name := range names {
		relation := r.input(name)
		if relation == nil {
			continue
		}
		t, key := &target{pos: m.pos, relation: relation}, keys
		if keys.IsTable() {
			key = keys.Get(relation.Name)
		}
		if key.Set() {
			t.key = key.Columns(relation.Name, relation.Columns)
			slices.Sort(t.key)
		}
		switch first := r.set.filled[relation]; {
		case first == nil:
			r.set.filled[relation] = t
		case !key.Failed() && first.spellKey() != t.spellKey():
			key.Errorf("mapper.key.conflict", "%s has %s here, and %s in the mapper at %s:%d", relation.Name, t.spellKey(), first.spellKey(), first.pos.File, first.pos.Line).
				WithHint("every mapper of a relation needs the same key")
		}
		m.targets = append(m.targets, t)
		r.feeds = append(r.feeds, Feed{Kind: m.kind, Intent: m.intent, Relation: relation, At: name})
	}
}

func (t *target) spellKey() string {
	if t.key == nil {
		return "no key"
	}
	names := make([]string, len(t.key))
	for i, c := range t.key {
		names[i] = t.relation.Columns[c].Name
	}
	return fmt.Sprintf("the key [%s]", strings.Join(names, ", "))
}

// input returns the relation that a key names, if a mapper may fill it.
func (r *reader) input(key *manifest.Key) *check.Relation {
	name := key.Word("")
	switch relation := r.Program.Relation(name); {
	case name == "" || slices.Contains(r.Broken, name):
	case relation == nil:
		key.Errorf("mapper.relation.unknown", "no relation %q", name).
			WithHint("declare it in a .dh file under ontology/").Suggest(name, r.Program.Names())
	case relation.Builtin:
		key.Errorf("rules.relation.reserved", "%s is built in, and no mapper may fill it", name)
	case relation.Derived:
		key.Errorf("mapper.relation.derived", "rules derive %s, so no mapper may fill it", name).
			WithHint("map into a relation of its own, and derive this one from that")
	default:
		return relation
	}
	return nil
}
