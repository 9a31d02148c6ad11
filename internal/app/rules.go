package app

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// The families of relation whose names have a meaning.
const (
	proposalPrefix = "proposal."
	approvedPrefix = "decision.approved."
	intentPrefix   = "intent."
	controlPrefix  = "control."
)

// Builtins are the relations that every app has. Rules derive Cancel and Resolve; the runtime
// fills the others.
type Builtins struct {
	Admitted, Finished                           *check.Relation
	Queued, InFlight, Succeeded, Failed, Blocked *check.Relation
	ReconcileRequired, Conflict, Open, Terminal  *check.Relation
	Quarantined                                  *check.Relation
	Cancel, Resolve                              *check.Relation
}

type builtin struct {
	field   **check.Relation
	name    string
	columns []value.Column
}

func (b *Builtins) table() []builtin {
	text := func(name string) value.Column { return value.Column{Name: name, Type: value.TypeText} }
	effect, intent, code, attempt := text("effect"), text("intent"), text("code"), text("attempt_id")
	head, time := value.Column{Name: "head", Type: value.TypeInt}, value.Column{Name: "time", Type: value.TypeInt}
	return []builtin{
		{&b.Admitted, "effect.admitted", []value.Column{effect, head, time}},
		{&b.Finished, "effect.finished", []value.Column{effect, time}},
		{&b.Queued, "effect.queued", []value.Column{effect, intent}},
		{&b.InFlight, "effect.in_flight", []value.Column{effect, intent, attempt}},
		{&b.Succeeded, "effect.succeeded", []value.Column{effect, intent}},
		{&b.Failed, "effect.failed", []value.Column{effect, intent, code}},
		{&b.Blocked, "effect.blocked", []value.Column{effect, intent, code}},
		{&b.ReconcileRequired, "effect.reconcile_required", []value.Column{effect, intent, attempt}},
		{&b.Conflict, "effect.conflict", []value.Column{effect, intent}},
		{&b.Open, "effect.open", []value.Column{effect, intent}},
		{&b.Terminal, "effect.terminal", []value.Column{effect, intent}},
		{&b.Quarantined, "runtime.quarantined", []value.Column{head, text("kind"), code}},
		{&b.Cancel, "control.cancel", []value.Column{effect}},
		{&b.Resolve, "control.resolve", []value.Column{effect, text("outcome")}},
	}
}

// checkRules parses and checks the rule files. There is a Program afterwards, whatever was wrong.
func (l *loader) checkRules() {
	host := check.Host{Reserved: []string{"effect.", "runtime.", controlPrefix}}
	builtins := l.Builtins.table()
	for _, b := range builtins {
		host.Builtins = append(host.Builtins, check.Builtin{Name: b.name, Columns: b.columns, Derivable: strings.HasPrefix(b.name, controlPrefix)})
	}
	var files []*syntax.File
	declared := map[string]bool{}
	for _, name := range l.Files.names() {
		if !l.holdsRules(name) {
			continue
		}
		file, problems := syntax.Parse(l.Files.source(name))
		files, l.problems = append(files, file), append(l.problems, problems...)
		for _, d := range file.Relations {
			if isIntent(d.Name) && !l.logs(d.Name) && !declared[d.Name] {
				declared[d.Name] = true
				host.Builtins = append(host.Builtins, admittedAs(d))
			}
		}
		for _, broken := range slices.Clone(file.Broken) {
			if isIntent(broken) {
				file.Broken = append(file.Broken, ofName(broken))
			}
		}
		l.broken = append(l.broken, file.Broken...)
	}
	program, problems := check.Check(files, host)
	l.Program, l.problems = program, append(l.problems, problems...)
	l.Warnings = append(l.Warnings, program.Warnings...)
	for _, b := range builtins {
		*b.field = program.Relation(b.name)
	}
	l.checkResolutions()
}

func (l *loader) holdsRules(name string) bool {
	if !hasSuffix(name, ruleSuffix) || strings.HasPrefix(name, "prompts/") {
		return false
	}
	dir := l.pluginOf(name)
	return dir == "" && !strings.HasPrefix(name, pluginsFolder) || dir != "" && !strings.HasPrefix(name, dir+"/prompts/")
}

func isIntent(relation string) bool { return strings.HasPrefix(relation, intentPrefix) }

func ofName(intent string) string { return "effect.of." + strings.TrimPrefix(intent, intentPrefix) }

// admittedAs returns the effect.of relation of an intent.
func admittedAs(intent *syntax.Decl) check.Builtin {
	id := "effect"
	for slices.Contains(value.ColumnNames(intent.Columns), id) {
		id += "_id"
	}
	return check.Builtin{Name: ofName(intent.Name), Columns: append([]value.Column{{Name: id, Type: value.TypeText}}, intent.Columns...)}
}

// checkResolutions refuses a constant outcome that could never settle anything.
func (l *loader) checkResolutions() {
	outcomes := []string{"succeeded", "failed"}
	for _, rule := range l.Builtins.Resolve.Rules {
		if args := rule.Head.Args; len(args) == 2 && args[1].Kind == check.Const && !slices.Contains(outcomes, args[1].Value.String()) {
			l.fail(rule.Head.Errorf("rules.outcome.invalid", `control.resolve takes "succeeded" or "failed", not %s`, args[1].Value.Literal()).
				Suggest(args[1].Value.String(), outcomes))
		}
	}
}
