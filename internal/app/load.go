package app

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/app/schedule"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
)

// defaultID is part of effect ids, so it never changes.
const defaultID = "app"

// resolvedKind is an operator's resolution: the one runtime record, beside receipts, that mappers see.
const resolvedKind = "effect.resolved"

// loader is an App being made. Each step goes on past a problem, so that all are reported at once.
type loader struct {
	*App
	// problems has those that are not at a manifest key.
	problems diag.List
	// broken names relations whose declarations could not be read.
	broken []string

	// manifests has the app's, then each plugin's. bindings and bound have the entries of them all.
	manifests []*manifest.File
	plugins   []string
	bindings  []*manifest.Key
	bound     map[string]*manifest.Key

	code        Code
	httpClients []string
	models      models
	queueKeys   map[string]*manifest.Key
	receipts    map[string]mapper.Receipt
}

// sections are read in this order: each may refer to those before it.
var sections = []func(l *loader, root *manifest.Key){
	(*loader).readHTTP,
	(*loader).readModels,
	(*loader).readQueues,
	(*loader).readQuotas,
	(*loader).readRemotes,
	(*loader).readTools,
	(*loader).readBindings,
	(*loader).readMappers,
	(*loader).describeObserved,
	(*loader).readSchedules,
	(*loader).readWebhooks,
	(*loader).readRetention,
	(*loader).readPrincipals,
	(*loader).readCommandSecrets,
}

// LoadError is every problem of an app that does not load. It wraps its Errors.
type LoadError struct{ Errors, Warnings diag.List }

func (e *LoadError) Error() string   { return e.Errors.Error() }
func (e *LoadError) Unwrap() []error { return []error{e.Errors} }

// Load checks an app's files and makes the App. The error is a *LoadError.
func Load(files Files) (*App, error) { return Link(files, Code{}) }

// Link is Load for a binary that has this code.
func Link(files Files, code Code) (*App, error) {
	l := &loader{code: code, App: &App{Files: files, Digest: files.digest(), owners: map[string]owner{}, typed: map[string]*typedReceipt{}}}
	l.parseManifests()
	l.checkRules()
	l.declareIntents()
	l.coverInvariants()
	l.checkGate()
	l.checkReleases()
	if len(l.manifests) > 0 {
		root := l.manifests[0].Root
		l.ID = root.Get("app_id").Word(defaultID)
		for _, read := range sections {
			read(l, root)
		}
	}
	for _, file := range l.manifests {
		l.problems = append(l.problems, file.Problems()...)
	}
	if l.problems.Err() != nil {
		return nil, &LoadError{Errors: l.problems, Warnings: l.Warnings}
	}
	watch := []*check.Relation{l.Builtins.Cancel, l.Builtins.Resolve}
	for _, intent := range l.Intents {
		watch = append(watch, intent.Relation)
	}
	evaluated, matches := l.Program.WithMatches()
	for i, invariant := range l.Invariants {
		invariant.Matches = matches[i]
		watch = append(watch, invariant.Relation, invariant.Matches)
	}
	l.Plan = engine.Compile(evaluated, watch)
	return l.App, nil
}

func (l *loader) fail(e *diag.Error) { l.problems = append(l.problems, e) }
func (l *loader) warn(e *diag.Error) { l.Warnings = append(l.Warnings, e) }

func (l *loader) readMappers(*manifest.Key) {
	var entries []*manifest.Key
	for _, file := range l.manifests {
		entries = append(entries, file.Root.Get("mappers").Items()...)
	}
	set, feeds, problems := mapper.Read(entries, mapper.Scope{
		Program: l.Program, Broken: l.broken, Files: l.Files,
		Receipts: l.receipts, ReceiptKinds: l.receiptKinds(), Models: l.models.written, Proposes: proposes,
		Internal: func(kind string) bool { return IsReservedKind(kind) && kind != resolvedKind },
	})
	l.mappers, l.problems = set, append(l.problems, problems...)
	checkFeeds(feeds)
	for _, r := range l.Program.Relations {
		if r.Read && !r.Derived && !r.Builtin && !set.Fills(r) {
			l.warn(r.Errorf("mapper.relation.unfilled", "rules read %s, but no mapper fills it and no rule derives it", r.Name))
		}
	}
}

func (l *loader) readSchedules(root *manifest.Key) {
	for _, entry := range root.Get("schedules").Entries() {
		s := schedule.Read(entry)
		if kind := entry.Get("kind"); l.own(kind, "schedule") != "" {
			l.expectMapper(kind, "schedule.kind.unmapped")
		}
		if name := entry.Get("lineage"); !name.Failed() {
			checkLineageGlob(name, s.Lineage)
		}
		l.Schedules = append(l.Schedules, s)
	}
	slices.SortFunc(l.Schedules, func(a, b *Schedule) int { return strings.Compare(a.Name, b.Name) })
}
