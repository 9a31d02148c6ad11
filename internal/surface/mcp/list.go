package mcp

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/workflow"
)

func toolShape(t node.ToolInfo) shape {
	s := shape{input: t.InputSchema, output: t.OutputSchema, keyed: t.Mode != string(effect.Ambient)}
	if t.Relayed {
		s.output = t.StructuredSchema
	}
	return s
}

func workflowShape(w *workflow.Definition) shape {
	return shape{input: w.InputSchema, output: w.OutputSchema, keyed: true}
}

func (s service) list(ctx context.Context) []*sdk.Tool {
	listed, caller := []*sdk.Tool{}, node.Caller(ctx)
	inLineage := "The lineage to work in. The default is " + optionsOf(ctx).Lineage + "."
	_ = s.node.Discover(ctx) // what is known is listed in any case
	tools := s.node.UsableTools(caller)
	for _, t := range tools {
		tool := describe(t.Name, t.Description, toolShape(t), inLineage)
		if t.ReadOnly {
			tool.Annotations.ReadOnlyHint, tool.Annotations.IdempotentHint, tool.Annotations.DestructiveHint = true, true, new(false)
		}
		if t.Query != "" {
			tool.Meta = sdk.Meta{"ui": map[string]string{"resourceUri": viewPrefix + t.Name}}
			tool.Annotations.OpenWorldHint = new(false)
		}
		listed = append(listed, tool)
	}
	if caller.Has(access.Start) {
		for _, w := range s.node.Workflows() {
			description := strings.TrimSpace(w.Description + "\n\nThis starts a durable workflow. One that takes long is answered as pending, and goes on.")
			listed = append(listed, describe(w.Name, description, workflowShape(w), "The name of the run. The same name and input give the same run. Give this or idempotency_key, from which one is made, and not both."))
		}
	}
	if !node.Reveals(ctx) && s.node.Classifies() {
		for _, tool := range listed {
			tool.OutputSchema = nil // a mask fits no type, and a client would throw the result away
		}
	}
	for _, b := range builtIns {
		if _, taken := s.node.Tool(b.name); taken || s.node.Workflow(b.name) != nil {
			continue
		}
		tool := describe(b.name, b.description, b.shape(), inLineage)
		tool.Annotations.OpenWorldHint = new(false)
		if b == pager {
			tool.Meta = sdk.Meta{"ui": map[string][]string{"visibility": {"app"}}}
		}
		if b == pager && slices.ContainsFunc(tools, needsPager) || b != pager && caller.Has(access.Read) {
			listed = append(listed, tool)
		}
	}
	return listed
}

// describe promises only what is known. An idempotent tool is not hinted as one: that says that an
// attempt may be repeated, whereas two calls without a key are two effects.
func describe(name, description string, s shape, lineage string) *sdk.Tool {
	return &sdk.Tool{
		Name: name, Description: description, InputSchema: s.argumentsSchema(lineage), OutputSchema: s.resultSchema(),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: !s.keyed, IdempotentHint: !s.keyed, DestructiveHint: new(s.keyed), OpenWorldHint: new(true)},
	}
}
