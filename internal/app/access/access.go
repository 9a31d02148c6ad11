// Package access owns principals, and the one decision on what each may do. It reads no token and
// records nothing.
package access

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/diag"
)

// Verb is one kind of authority. None implies another.
type Verb string

// The verbs. Append is given for a glob of kinds, and Tool for a glob of tools.
const (
	Append  Verb = "append"
	Read    Verb = "read"
	Operate Verb = "operate"
	Start   Verb = "start"
	Resume  Verb = "resume"
	Cancel  Verb = "cancel"
	Tool    Verb = "tool"
	Reveal  Verb = "reveal"
)

var verbs = []Verb{Append, Read, Operate, Start, Resume, Cancel, Tool, Reveal}

func (v Verb) takesGlob() bool { return v == Append || v == Tool }

// Admin holds the server's own token, and Local is the program that opened the store. Both may do anything.
var (
	Admin = unlimited("admin")
	Local = unlimited("local")
)

// Principal is a caller and its authority. It never changes, and the zero value may do nothing.
type Principal struct {
	Name string
	// Token is where a declared principal's token is.
	Token credential.Ref

	// allow has the subjects that each verb is given for.
	allow    map[Verb]globs
	lineages globs
	// prefix is what the names of all those lineages start with.
	prefix   string
	delegate bool
}

func unlimited(name string) *Principal {
	p := &Principal{Name: name, allow: map[Verb]globs{}, lineages: everything}
	for _, verb := range verbs {
		p.allow[verb] = everything
	}
	return p
}

// Declared reports whether p is one of an app's principals, and not Admin or Local.
func (p *Principal) Declared() bool { return p.Name != Admin.Name && p.Name != Local.Name }

// Has reports whether p has a verb at all.
func (p *Principal) Has(verb Verb) bool { return p.allow[verb] != nil }

// MayUse reports whether p has a verb for a subject: a kind for Append, and a tool for Tool.
func (p *Principal) MayUse(verb Verb, subject string) bool { return p.allow[verb].match(subject) }

// Reaches reports whether a lineage is among p's. Only one that reaches all has the runtime's own.
func (p *Principal) Reaches(lineage string) bool {
	return p.ReachesAll() || lineage != "" && lineage[0] != '_' && p.lineages.match(lineage)
}

// Within narrows a search for the names that have a prefix, so that it passes over fewer that p does not reach.
func (p *Principal) Within(prefix string) string {
	if strings.HasPrefix(p.prefix, prefix) {
		return p.prefix
	}
	return prefix
}

// ReachesAll reports whether p is limited to no set of lineages.
func (p *Principal) ReachesAll() bool { return slices.Contains(p.lineages, everything[0]) }

// Delegate returns the authority of a tool that p has been let call. A tool is the app's own code,
// so it may do anything, but what it gives back is for p to see.
func (p *Principal) Delegate() *Principal {
	if !p.Declared() {
		return p
	}
	tool := unlimited(p.Name)
	tool.allow[Reveal], tool.delegate = p.allow[Reveal], true
	return tool
}

// IsDelegate reports whether p came from Delegate.
func (p *Principal) IsDelegate() bool { return p.delegate }

// Need is the authority that a call asks for.
type Need struct {
	Verb Verb
	// Subject is the kind or the tool. Other verbs are the same for every subject.
	Subject string
	// Lineage is empty if the call goes through several, and leaves out those that are not reached.
	Lineage string
	// Store is true if the call concerns every lineage at once.
	Store bool
}

// CodeDenied is the code of Check's error.
const CodeDenied = "auth.denied"

// Check fails unless p has the authority. The error says nothing of what the store holds.
func (p *Principal) Check(need Need) error {
	switch {
	case need.Subject != "" && need.Verb.takesGlob() && !p.MayUse(need.Verb, need.Subject):
		return p.deny("allow", "does not have %s:%.200s", need.Verb, need.Subject)
	case !p.Has(need.Verb):
		return p.deny("allow", "does not have %s", need.Verb)
	case need.Store && !p.ReachesAll():
		return p.deny("lineages", "is limited to some lineages, and this concerns them all")
	case need.Lineage != "" && !p.Reaches(need.Lineage):
		return p.deny("lineages", "may not reach the lineage %.200q", need.Lineage)
	}
	return nil
}

func (p *Principal) deny(key, format string, args ...any) error {
	return diag.New(CodeDenied, "the principal %q "+format, append([]any{p.Name}, args...)...).
		WithClass(diag.Forbidden).WithHint("see %s under [principals.%s] in the server's tarski.toml", key, p.Name)
}

// globs matches what any of its members does.
type globs []*regexp.Regexp

var everything = globs{regexp.MustCompile(``)}

func (g globs) match(text string) bool {
	return slices.ContainsFunc(g, func(glob *regexp.Regexp) bool { return glob == everything[0] || glob.MatchString(text) })
}
