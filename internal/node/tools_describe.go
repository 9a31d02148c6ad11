package node

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/workflow"
)

// ToolInfo describes a tool.
type ToolInfo struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Mode is journaled, ambient or undeclared.
	Mode         string          `json:"mode"`
	Idempotent   bool            `json:"idempotent"`
	ReadOnly     bool            `json:"read_only,omitempty"`
	Egress       []string        `json:"egress,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// Relayed is true if its output is an MCP server's whole result. SchemaDigest names that server's schemas for it.
	Relayed      bool   `json:"relayed,omitempty"`
	SchemaDigest string `json:"schema_digest,omitempty"`
	// StructuredSchema is the server's schema for the structuredContent of that result.
	StructuredSchema json.RawMessage `json:"structured_schema,omitempty"`
	// Internal is true of a tool that only workflows and intents reach.
	Internal bool `json:"internal,omitempty"`
	// Query is the relation that a query tool reads, and Approves the one whose rows an observe tool approves.
	Query    string `json:"query,omitempty"`
	Approves string `json:"approves,omitempty"`
}

// Tool describes the tool with a name, if there is one.
func (n *Node) Tool(name string) (ToolInfo, bool) {
	t := n.catalog.find(name)
	if t == nil {
		return ToolInfo{}, false
	}
	d, _ := n.tools.Declaration(name) // every target is registered
	info := ToolInfo{
		Name: name, Description: t.Description, Mode: cmp.Or(string(d.Mode), "undeclared"), Idempotent: d.Idempotent,
		Egress: d.Egress, InputSchema: t.InputSchema, OutputSchema: t.OutputSchema, Internal: t.Internal,
		Relayed: t.Relayed, SchemaDigest: t.SchemaDigest, StructuredSchema: t.StructuredSchema, ReadOnly: t.ReadOnly,
	}
	if declared := n.program.Tools[name]; declared != nil && declared.Query != nil {
		info.Query = declared.Query.Relation()
	} else if declared != nil && declared.Approves != nil {
		info.Approves = declared.Approves.Name
	}
	return info, true
}

// Tools describes the tools that can be called by name, in order of name.
func (n *Node) Tools() []ToolInfo {
	var infos []ToolInfo
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(n.tools.Members(), maps.Keys(n.catalog.targets)))) {
		info, _ := n.Tool(name)
		infos = append(infos, info)
	}
	return infos
}

// UsableTools describes the tools that a principal may call from outside.
func (n *Node) UsableTools(p *access.Principal) []ToolInfo {
	return slices.DeleteFunc(n.Tools(), func(t ToolInfo) bool { return t.Internal || !p.MayUse(access.Tool, t.Name) })
}

// Workflows returns the registered workflows, in order of name.
func (n *Node) Workflows() []*workflow.Definition {
	return slices.SortedFunc(maps.Values(n.catalog.workflows), func(a, b *workflow.Definition) int { return cmp.Compare(a.Name, b.Name) })
}

// Workflow returns the workflow with a name, or nil.
func (n *Node) Workflow(name string) *workflow.Definition { return n.catalog.workflows[name] }

// Declared returns the typed failures of a tool or workflow, as registered.
func (n *Node) Declared(name string) []error { return n.catalog.Declared(name) }
