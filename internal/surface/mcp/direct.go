package mcp

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/value"
)

// For each message the SDK makes a session, starts goroutines and decodes the whole body several
// times, which costs far more than most calls do. So a tool call in the usual form is answered here.
// Nothing is refused here: whatever is unusual in any way goes to the SDK, which judges it.

const (
	currentRevision = "2026-07-28"
	// sdkDepth is the nesting that the SDK allows.
	sdkDepth = 1000
)

var earlierRevisions = []string{"2025-11-25", "2025-06-18"}

// usualCall is a tools/call that the SDK would take.
type usualCall struct {
	id, name, arguments string
	current             bool
}

// readUsualCall is given a message that is valid JSON.
func readUsualCall(r *http.Request, message []byte) (c usualCall, ok bool) {
	revision := only(r.Header, "Mcp-Protocol-Version")
	c.current = revision == currentRevision
	if !c.current && !slices.Contains(earlierRevisions, revision) || !usualHeaders(r) ||
		bytes.Count(message, []byte("{"))+bytes.Count(message, []byte("[")) > sdkDepth {
		return c, false
	}
	var version, id, method, params, name, arguments, meta gjson.Result
	if !readMembers(gjson.ParseBytes(message), []member{{"jsonrpc", &version}, {"id", &id}, {"method", &method}, {"params", &params}}) ||
		!readMembers(params, []member{{"name", &name}, {"arguments", &arguments}, {"_meta", &meta}}) {
		return c, false
	}
	c.id, c.name, c.arguments = id.Raw, name.Str, arguments.Raw
	_, notWhole := strconv.ParseInt(id.Raw, 10, 64)
	if version.Str != "2.0" || method.Str != "tools/call" || notWhole != nil && id.Type != gjson.String || meta.Exists() && !meta.IsObject() {
		return c, false
	}
	if !c.current {
		return c, !meta.Get(gjson.Escape(sdk.MetaKeyProtocolVersion)).Exists()
	}
	named := only(r.Header, "Mcp-Name")
	return c, only(r.Header, "Mcp-Method") == method.Str && (named == c.name || named == encodedName(c.name)) && usualMeta(meta)
}

// usualHeaders leaves it to the SDK to guard a loopback socket against a name that was rebound to it.
func usualHeaders(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	address, _ := netip.ParseAddr(host) // a name gives the zero address
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return (address.IsLoopback() || host == "localhost" || local != nil && !local.IP.IsLoopback()) && r.Header["Last-Event-Id"] == nil &&
		only(r.Header, "Content-Type") == "application/json" && only(r.Header, "Accept") == accepted
}

func usualMeta(meta gjson.Result) bool {
	var revision, capabilities, client gjson.Result
	return readMembers(meta, []member{
		{sdk.MetaKeyProtocolVersion, &revision}, {sdk.MetaKeyClientCapabilities, &capabilities}, {sdk.MetaKeyClientInfo, &client}, {"progressToken", new(gjson.Result)},
	}) && revision.Str == currentRevision && fits[sdk.ClientCapabilities](capabilities) && (!client.Exists() || fits[sdk.Implementation](client))
}

func fits[T any](v gjson.Result) bool {
	return v.Raw == "{}" || v.IsObject() && json.Unmarshal([]byte(v.Raw), new(T)) == nil
}

// only returns the value of a header that is given once.
func only(h http.Header, name string) string {
	if values := h[name]; len(values) == 1 {
		return values[0]
	}
	return ""
}

type member struct {
	name string
	into *gjson.Result
}

// readMembers is false unless v is an object that has no other members, and none twice.
func readMembers(v gjson.Result, members []member) bool {
	if !v.IsObject() {
		return false
	}
	for name, found := range v.ForEach {
		i := slices.IndexFunc(members, func(m member) bool { return m.name == name.Str })
		if i < 0 || members[i].into.Exists() {
			return false
		}
		*members[i].into = found
	}
	return true
}

// answersInText is true of a name whose result is one text, and never an error of the protocol.
func (s service) answersInText(name string) bool {
	if t, known := s.node.Tool(name); known {
		return !t.Internal && !t.Relayed
	}
	return s.node.Workflow(name) != nil || findBuiltIn(name) != nil
}

// answer writes a result of one text as the SDK would.
func (c usualCall) answer(w http.ResponseWriter, result *sdk.CallToolResult) {
	text := result.Content[0].(*sdk.TextContent).Text
	structured, _ := result.StructuredContent.(json.RawMessage)
	b := make([]byte, 0, 256+len(text)*5/4+len(structured))
	b = append(append(append(b, `{"jsonrpc":"2.0","id":`...), value.Portable([]byte(c.id))...), `,"result":{`...)
	if c.current {
		b = append(append(append(b, `"_meta":`...), serverMeta()...), `,"resultType":"complete",`...)
	}
	b = append(value.AppendQuoted(append(b, `"content":[{"type":"text","text":`...), text), "}]"...)
	if bytes.IndexByte(structured, '\n') >= 0 || bytes.IndexByte(structured, '\r') >= 0 {
		structured = marshal(structured) // over standard streams a message is one line
	}
	if structured != nil {
		b = append(append(b, `,"structuredContent":`...), structured...)
	}
	if result.IsError {
		b = append(b, `,"isError":true`...)
	}
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(b)+2))
	_, _ = w.Write(append(b, "}}"...)) // nobody is left to tell
}
