package node

import (
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/claim"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/workflow"
)

// catalog is what can be called or started by name. It is the workflow.Host, and is filled by Open.
type catalog struct {
	program   *lineage.Program
	registry  *effect.Registry
	claims    claim.Check
	targets   map[string]*lineage.Target
	workflows map[string]*workflow.Definition
	// queues are the app's, and those of the tools that name no other.
	queues map[string]*effect.QueuePolicy
}

func newCatalog(p *lineage.Program, registry *effect.Registry) *catalog {
	c := &catalog{
		program: p, registry: registry, targets: map[string]*lineage.Target{},
		workflows: map[string]*workflow.Definition{}, queues: map[string]*effect.QueuePolicy{},
	}
	maps.Copy(c.queues, p.Queues)
	return c
}

func (c *catalog) claim(name string) error {
	if !app.CallableName().MatchString(name) {
		return diag.New("tool.invalid", "%q cannot name a tool or workflow: use up to 128 letters, digits, _ . and -", name)
	}
	if c.targets[name] != nil || c.workflows[name] != nil {
		return diag.New("tool.duplicate", "two tools or workflows are named %q", name)
	}
	return nil
}

func (c *catalog) offer(o effect.Offer) error {
	if err := c.claim(o.Name); err != nil && !o.Internal { // no URL has to spell an internal name
		return err
	}
	if o.Queue != nil {
		if declared := c.queues[o.Queue.Name]; declared != nil {
			o.Queue = declared
		} else if !o.Internal && !o.BuiltIn && o.Mode != effect.Ambient {
			c.queues[o.Queue.Name] = o.Queue
		}
	}
	o.Output = c.claims.Redeeming(o.Output)
	c.targets[o.Name] = c.program.Target(&o.Callable)
	return c.registry.Register(o.Name, o.Declaration, o.Tool)
}

func (c *catalog) define(d *workflow.Definition) error {
	err := c.claim(d.Name)
	if err == nil {
		c.workflows[d.Name] = d
	}
	return err
}

func (c *catalog) Workflow(name string) (*workflow.Definition, error) {
	if d := c.workflows[name]; d != nil {
		return d, nil
	}
	return nil, diag.New("workflow.unknown", "this runtime has no workflow %.100q", name).
		WithClass(diag.NotFound).Suggest(name, slices.Collect(maps.Keys(c.workflows)))
}

func (c *catalog) Target(name string) (*lineage.Target, error) {
	return c.target(name, effect.Journaled)
}

func (c *catalog) target(name string, seam effect.Mode) (*lineage.Target, error) {
	if err := c.registry.Allows(name, seam); err != nil {
		return nil, err
	}
	if t := c.find(name); t != nil {
		return t, nil
	}
	return nil, notCallable(name)
}

// find returns a tool that was offered, or a member of a family as it is known now, or nil.
func (c *catalog) find(name string) *lineage.Target {
	if t := c.targets[name]; t != nil {
		return t
	}
	if member, found := c.registry.Member(name); found {
		return c.program.Target(&member.Callable)
	}
	return nil
}

func notCallable(name string) error {
	return diag.New("tool.unknown", "%s cannot be called by that name", name).
		WithClass(diag.NotFound).WithHint("declare a [tools.NAME] that uses it")
}

func (c *catalog) Declared(name string) []error {
	if d := c.workflows[name]; d != nil {
		return d.Errors
	}
	declaration, _ := c.registry.Declaration(name) // a tool that is gone declares nothing
	return declaration.Errors
}
