package mcp

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

const (
	viewPrefix = "ui://tarski/"
	viewType   = "text/html;profile=mcp-app"
)

//go:embed view
var viewFiles embed.FS

// viewMeta names no domain, so a host lets the View reach none.
var viewMeta = sdk.Meta{"ui": map[string]bool{"prefersBorder": true}}

// views lists one for each query tool.
func (s service) views(ctx context.Context) []*sdk.Resource {
	views := []*sdk.Resource{}
	for _, t := range s.node.UsableTools(node.Caller(ctx)) {
		if t.Query != "" {
			views = append(views, &sdk.Resource{URI: viewPrefix + t.Name, Name: t.Name, Description: "The rows of " + t.Query, MIMEType: viewType, Meta: viewMeta})
		}
	}
	return views
}

// pager lets a View page with no trace through a query tool of no mode, whose own calls are journaled.
var pager = question("tarski_page", "Give a View another page of a query tool.", service.page)

func needsPager(t node.ToolInfo) bool { return t.Query != "" && t.Mode == "undeclared" }

type pageQuestion struct {
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
}

func (s service) page(ctx context.Context, name string, in pageQuestion) (json.RawMessage, error) {
	if t, _ := s.node.Tool(in.Tool); t.Query == "" || !node.Caller(ctx).MayUse(access.Tool, in.Tool) {
		return nil, diag.New("tool.unknown", "you have no query tool %.100q", in.Tool)
	}
	return s.node.InvokeTransient(ctx, node.Call{Tool: in.Tool, Lineage: cmp.Or(name, optionsOf(ctx).Lineage), Input: in.Input, Actor: node.Caller(ctx).Name})
}

// viewSettings is what a View knows of its tool, and of what its user may do. It holds no row.
type viewSettings struct {
	Tool     string `json:"tool"`
	Relation string `json:"relation"`
	// Columns gives the name and type of each.
	Columns [][2]string `json:"columns"`
	// Approvals are the tools that act on a row.
	Approvals []string `json:"approvals,omitempty"`
	// Why and Pager name those built-ins, if the View is to use them.
	Why   string `json:"why,omitempty"`
	Pager string `json:"pager,omitempty"`
}

func (s service) readView(ctx context.Context, uri string) (sdk.Result, error) {
	tools := s.node.UsableTools(node.Caller(ctx))
	i := slices.IndexFunc(tools, func(t node.ToolInfo) bool { return t.Query != "" && viewPrefix+t.Name == uri })
	if i < 0 {
		return nil, sdk.ResourceNotFoundError(uri)
	}
	settings := viewSettings{Tool: tools[i].Name, Relation: tools[i].Query, Columns: [][2]string{}}
	for _, column := range s.node.App().Program.Relation(settings.Relation).Columns {
		settings.Columns = append(settings.Columns, [2]string{column.Name, column.Type.String()})
	}
	for _, t := range tools {
		if t.Approves == settings.Relation {
			settings.Approvals = append(settings.Approvals, t.Name)
		}
	}
	if node.Caller(ctx).Has(access.Read) {
		settings.Why = whyTool
	}
	if needsPager(tools[i]) {
		settings.Pager = pager.name
	}
	escaped, err := json.Marshal(settings) // which spells out <, so that nothing can end the script
	if err != nil {
		return nil, err
	}
	page := strings.NewReplacer(
		"/* style */", viewFile("view.css"), "/* settings */", string(escaped), "/* script */", viewFile("host.js")+viewFile("view.js"),
	).Replace(viewFile("view.html"))
	return &sdk.ReadResourceResult{Cacheable: private, Contents: []*sdk.ResourceContents{{URI: uri, MIMEType: viewType, Text: page, Meta: viewMeta}}}, nil
}

func viewFile(name string) string {
	content, _ := viewFiles.ReadFile("view/" + name) // it is embedded
	return string(content)
}
