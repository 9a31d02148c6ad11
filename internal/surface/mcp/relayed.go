package mcp

import (
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// shapeOf first asks another server for a tool that it has not yet listed, since the schema says
// whether the input is under "input". With no answer, only a repeat of a recorded call can be read.
func (s service) shapeOf(ctx context.Context, t node.ToolInfo, raw []byte) (shape, error) {
	flat := toolShape(t)
	if !t.Relayed || t.InputSchema != nil || t.Internal || !node.Caller(ctx).MayUse(access.Tool, t.Name) {
		return flat, nil
	}
	asking, stop := context.WithTimeout(ctx, DefaultWait)
	defer stop()
	unlisted := s.node.Learn(asking, t.Name)
	if unlisted == nil {
		t, _ = s.node.Tool(t.Name)
		return toolShape(t), nil
	}
	for _, reading := range []shape{flat, {input: json.RawMessage("{}"), keyed: flat.keyed}} {
		if c, err := callOf(ctx, t.Name, reading, raw); err == nil && reading.keyed {
			if recorded, err := s.node.Recorded(ctx, c); recorded || err != nil {
				return reading, err
			}
		}
	}
	return flat, unlisted
}

// relayed passes on another server's result as that server gave it, images and all. What is no
// such result, as an operator's may not be, is given like any output.
func relayed(s shape, output []byte) *sdk.CallToolResult {
	var result sdk.CallToolResult
	portable := value.Portable(output)
	if !gjson.GetBytes(portable, "content").IsArray() || json.Unmarshal(portable, &result) != nil {
		return success(s, output)
	}
	if structured := gjson.GetBytes(portable, "structuredContent"); structured.Exists() {
		result.StructuredContent = s.structured([]byte(structured.Raw)) // decoding has rounded its numbers
	}
	return &result
}
