// Package app owns the step from a folder of files to one immutable, digested App: its manifest,
// rules, mappers and bindings, checked against each other. Only Read touches the disk, and nothing
// here knows of lineages or storage.
package app

import (
	"strings"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/app/schedule"
	"github.com/tarski/tarski/internal/capability/a2a"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
)

// App is a loaded app. It never changes, so any number of goroutines may share it.
type App struct {
	// ID is app_id, from which effect ids derive. Digest names the Files.
	ID, Digest string
	Files      Files
	// Warnings are what is allowed and probably not meant.
	Warnings diag.List

	Program *check.Program
	// Plan watches every intent, control and invariant relation.
	Plan     *engine.Plan
	Builtins Builtins
	// Intents is sorted by name.
	Intents    []*Intent
	Invariants []*Invariant

	HTTP map[string]*httpfetch.Resource
	MCP  map[string]*mcptool.Resource
	A2A  map[string]*a2a.Resource
	// Queues has those declared, and one for each resource that a binding uses without naming a queue.
	Queues map[string]*effect.QueuePolicy
	// Quotas is by tenant, with "*" for each other one.
	Quotas map[string]effect.Quota
	// Schedules is sorted by name.
	Schedules []*Schedule

	// Tools is by name.
	Tools map[string]*Tool
	// Unlinked has each tool or workflow that a binding names and the binary lacks. They are among
	// the Warnings, and keep a node from executing effects.
	Unlinked diag.List

	// Webhooks is by name.
	Webhooks map[string]*Webhook
	// Secrets has every reference that is not a resource's credential.
	Secrets []credential.Ref

	Principals []*access.Principal
	// Retention is nil if nothing is deleted by age.
	Retention *Retention

	typed   map[string]*typedReceipt
	intents map[string]*Intent
	mappers *mapper.Set
	owners  map[string]owner
}

type (
	// Observation is what a mapper sees.
	Observation = mapper.Observation
	// Fact is one row of an input relation.
	Fact = mapper.Fact
	// Mapped is what one observation does to the input relations.
	Mapped = mapper.Mapped
	// Schedule appends an observation of one kind at calendar times.
	Schedule = schedule.Schedule
)

// Intent returns the intent with that full name, or nil.
func (a *App) Intent(name string) *Intent { return a.intents[name] }

// Map applies every mapper of the observation's kind, or none. It is pure. The error is a
// *diag.Error whose place is left for the caller to set; its message names the mapper's line.
func (a *App) Map(o Observation) (Mapped, error) {
	if typed := a.typed[o.Kind]; typed != nil {
		if err := typed.check(o.Payload); err != nil {
			return Mapped{}, err
		}
	}
	return a.mappers.Map(o)
}

// Origins returns the mappers through which receipts fill a relation.
func (a *App) Origins(r *check.Relation) []mapper.Origin { return a.mappers.Origins(r) }

// Kinds returns, sorted, the kinds that mappers take.
func (a *App) Kinds() []string { return a.mappers.Kinds() }

// Owns reports whether a kind enters only through its owner, and so cannot be appended.
func (a *App) Owns(kind string) bool {
	_, owned := a.owners[kind]
	return owned || IsReservedKind(kind)
}

// IsReservedKind reports whether only the runtime writes records of a kind.
func IsReservedKind(kind string) bool {
	return strings.HasPrefix(kind, "effect.") || strings.HasPrefix(kind, "timer.") || strings.HasPrefix(kind, "runtime.")
}
