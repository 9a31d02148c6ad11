package mcp

import (
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/value"
)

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
