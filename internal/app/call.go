package app

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// The capabilities through which an intent reaches a tool or a workflow. The second is also a tool's name.
const (
	callCapability  = "tool.call"
	startCapability = "workflow.start"
)

// Code is what a binary has that an app's files only name.
type Code struct {
	// Tools has the built-in ones and those written in Go.
	Tools map[string]effect.Offer
	// Workflows has each workflow's check of its input.
	Workflows map[string]func(input []byte) error
}

var callMembers = []string{"output", "error"}

func (l *loader) bindCall(entry *manifest.Key, intent *Intent) {
	key := entry.Need("tool")
	name := key.Word("")
	offer, found := l.code.Tools[name]
	_, direct := usualInputs[name]
	if remote, isRemote := l.remoteOffer(name); isRemote && !found && l.Tools[name] == nil || l.A2A[name] != nil {
		offer, found = remote, true
	} else if t := l.Tools[name]; t == nil {
		intent.Borrowed = true
	} else if offer, found = (effect.Offer{Callable: t.Callable, Declaration: t.Declaration}), true; t.Capability == llm.Name || t.Capability == timer.Name {
		// As a tool's output, what a model wrote would get round the gate.
		direct = true
	}
	switch {
	case direct || offer.Internal:
		key.Errorf("binding.tool.invalid", "an intent cannot call %q as a tool", name).WithHint("bind the intent to the capability itself")
	case offer.Mode == effect.Ambient:
		key.Errorf("effect.mode.violation", "the tool %q is ambient, and so cannot be part of an execution", name).
			WithHint("leave its mode out if it may also be journaled")
	case !found && !key.Failed():
		l.unlinked(key, diag.New("tool.unknown", "this binary has no tool %q", name), slices.Concat(slices.Collect(maps.Keys(l.Tools)), slices.Collect(maps.Keys(l.code.Tools))))
	}
	if offer.Freeze == nil || offer.Queue == nil {
		offer.Callable = standIn(name, name, effect.Safety{})
	}
	l.bindCallable(entry, intent, name, offer.Callable, offer.Freeze)
}

func (l *loader) bindStart(entry *manifest.Key, intent *Intent) {
	key := entry.Need("workflow")
	name := key.Word("")
	start := l.code.Tools[startCapability].Callable
	check, found := l.code.Workflows[name]
	if !found && !key.Failed() {
		l.unlinked(key, diag.New("workflow.unknown", "this binary has no workflow %q", name), slices.Collect(maps.Keys(l.code.Workflows)))
	}
	if start.Freeze == nil {
		start = standIn(startCapability, "workflows", effect.Safety{Repeatable: true})
	}
	intent.Borrowed, start.CheckInput = true, check
	l.bindCallable(entry, intent, name, start, func(in effect.Input) (effect.Request, error) {
		in.JSON = fmt.Appendf(nil, `{"workflow":%s,"input":%s}`, value.AppendQuoted(nil, name), in.JSON)
		return start.Freeze(in)
	})
}

// standIn lets a binary that lacks a tool admit calls to it, on terms that are safe for any tool.
func standIn(name, queue string, safety effect.Safety) effect.Callable {
	return effect.Callable{Retry: effect.DefaultRetry(), Queue: new(effect.DefaultQueue(queue)), Freeze: effect.Passing(name, safety)}
}

func (l *loader) unlinked(key *manifest.Key, e *diag.Error, known []string) {
	e = key.Place(e.WithHint("only a binary that registers it can run or serve this app").Suggest(key.Text(), known))
	l.Unlinked = append(l.Unlinked, e)
	l.warn(e)
}

// bindCallable gives an intent the callable's policies, where its binding sets none.
func (l *loader) bindCallable(entry *manifest.Key, intent *Intent, name string, c effect.Callable, freeze func(effect.Input) (effect.Request, error)) {
	b := &caller{columns: intent.Columns, check: c.CheckInput, freeze: freeze}
	b.idempotent = entry.Get("idempotent").OptionalBool()
	intent.Binder, intent.Calls = b, name
	if retry := entry.Get("retry"); retry.Set() {
		readRetry(retry, intent.Retry)
	} else {
		*intent.Retry = c.Retry
	}
	queue := entry.Get("work_queue")
	if !queue.Set() && l.Queues[c.Queue.Name] == nil {
		l.Queues[c.Queue.Name] = c.Queue
	}
	l.joinQueue(queue, c.Queue.Name, intent)
}

// caller freezes an intent as a call whose input is its columns.
type caller struct {
	columns    []string
	check      func([]byte) error
	freeze     func(effect.Input) (effect.Request, error)
	idempotent *bool
}

func (c *caller) Freeze(args effect.Args) (effect.Request, error) {
	in := effect.Input{Effect: args.Effect, Lineage: args.Lineage, Tenant: args.Tenant, Time: args.Time, JSON: value.AppendObject(nil, c.columns, args.Row)}
	if c.check != nil {
		if err := c.check(in.JSON); err != nil {
			return effect.Request{}, err
		}
	}
	request, err := c.freeze(in)
	if c.idempotent != nil {
		request.Safety = overruled(request.Safety, *c.idempotent)
	}
	return request, err
}
