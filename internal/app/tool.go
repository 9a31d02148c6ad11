package app

import (
	"regexp"
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/query"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/rules/check"
)

// Tool is a tool that the manifest declares. Exactly one of Query, Observe and Capability says
// what makes its attempts.
type Tool struct {
	effect.Callable
	effect.Declaration

	Query *query.Query
	// Observe is the kind of the observation that a call records.
	Observe string
	// Approves, if set, has the row that each call must name, as an Approval.
	Approves   *check.Relation
	Capability string
}

// CallableName is what URLs, MCP and model providers all take as a name.
var CallableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`) })

// toolSorts has, for each key that says what a tool does, the reader of the keys that go with it.
var toolSorts = map[string]func(*loader, *manifest.Key, *Tool){
	"query": (*loader).readQueryTool, "observe": (*loader).readObserveTool, "capability": (*loader).readCapabilityTool,
}

func (l *loader) readTools(root *manifest.Key) {
	l.Tools = map[string]*Tool{}
	for _, entry := range root.Get("tools").Entries() {
		if !CallableName().MatchString(entry.Name) {
			entry.Invalid("a tool's name is up to 128 letters, digits, _ . and -")
		}
		t := &Tool{Callable: effect.Callable{Name: entry.Name, Description: entry.Get("description").Text(), Retry: effect.DefaultRetry(), Output: effect.OutputMember}}
		t.Mode = readMode(entry)
		l.Tools[entry.Name] = t
		sorts := slices.DeleteFunc([]string{"query", "observe", "capability"}, func(sort string) bool { return !entry.Get(sort).Set() })
		if len(sorts) != 1 {
			entry.Errorf("tool.invalid", "a tool has exactly one of the keys query, observe and capability")
			entry.Entries() // which keys belong here depends on that
			continue
		}
		if toolSorts[sorts[0]](l, entry, t); t.Freeze != nil {
			t.declareSafety(entry.Get("idempotent"))
		}
	}
	l.offerResources()
}

// declareSafety lets an idempotent key overrule what the tool's requests say of themselves.
func (t *Tool) declareSafety(key *manifest.Key) {
	if !key.Set() {
		return
	}
	freeze := t.Freeze
	t.Idempotent = key.Bool(false)
	t.ReadOnly = t.ReadOnly && t.Idempotent
	t.Freeze = func(in effect.Input) (effect.Request, error) {
		request, err := freeze(in)
		request.Safety = overruled(request.Safety, t.Idempotent)
		return request, err
	}
}

func overruled(s effect.Safety, idempotent bool) effect.Safety {
	return effect.Safety{Read: s.Read && idempotent, Repeatable: idempotent}
}

// pin makes a tool journaled, since what it does would break replay on the other seam.
func (t *Tool) pin(entry *manifest.Key, why string) {
	if t.Mode == effect.Ambient {
		entry.Get("mode").Errorf("tool.mode.pinned", "this tool %s, so it is always journaled", why)
	}
	t.Mode = effect.Journaled
}

// local gives a tool that only touches the store its queue, and a Freeze that lets check vet the input.
func (t *Tool) local(safety effect.Safety, check func(effect.Input) error) {
	pass := effect.Passing(t.Name, safety)
	t.Idempotent, t.ReadOnly, t.Queue = true, safety.Read, new(effect.DefaultQueue(t.Name))
	t.Freeze = func(in effect.Input) (effect.Request, error) {
		request, err := pass(in)
		if err == nil {
			err = check(in)
		}
		return request, err
	}
}

// namedRelation returns the relation that a key names, or nil.
func (l *loader) namedRelation(key *manifest.Key) *check.Relation {
	name := key.Word("")
	relation := l.Program.Relation(name)
	if relation == nil && !key.Failed() && !slices.Contains(l.broken, name) {
		key.Errorf("rules.relation.unknown", "no relation %q", name).Suggest(name, l.Program.Names())
	}
	return relation
}

func (l *loader) readQueryTool(entry *manifest.Key, t *Tool) {
	relation := l.namedRelation(entry.Get("query"))
	if relation == nil {
		return
	}
	t.Query = query.New(relation.Name, relation.Columns)
	t.InputSchema, t.OutputSchema = t.Query.Input.Schema(), t.Query.Output.Schema()
	t.local(effect.Safety{Read: true, Repeatable: true}, func(in effect.Input) error {
		_, err := t.Query.Page(in.JSON)
		return err
	})
}
