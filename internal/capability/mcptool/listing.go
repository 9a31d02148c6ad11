package mcptool

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/schema"
)

// maxPages bounds a listing, which also has at most maxMessage bytes in all.
const maxPages = 100

// tool is what a server has said of one. Its annotations are not kept.
type tool struct {
	description   string
	input, output listedSchema
	digest        string
}

// listedSchema allows anything if it is absent, or cannot be read here.
type listedSchema struct {
	json     json.RawMessage
	compiled func() *schema.Schema
}

func readSchema(json string) listedSchema {
	return listedSchema{json: []byte(json), compiled: sync.OnceValue(func() *schema.Schema {
		compiled, _ := schema.Compile("listed", map[string][]byte{"listed": []byte(json)})
		return compiled
	})}
}

func (s listedSchema) check(json []byte) error {
	if s.json == nil || s.compiled() == nil {
		return nil
	}
	return s.compiled().Validate(json)
}

func readTool(listed gjson.Result, before *tool) *tool {
	input := `{"type":"object"}`
	if given := listed.Get("inputSchema"); given.IsObject() {
		input = given.Raw
	}
	t := &tool{description: listed.Get("description").Str, digest: digest("[" + input + "," + listed.Get("[outputSchema]").Raw + "]")}
	if before != nil && before.digest == t.digest {
		t.input, t.output = before.input, before.output
		return t
	}
	t.input = readSchema(input)
	if output := listed.Get("outputSchema"); output.IsObject() {
		t.output = readSchema(output.Raw)
	}
	return t
}

// digest ignores spacing and the order of members. Manifests pin it, so the form never changes.
func digest(schemas string) string {
	var parsed any
	decoder := json.NewDecoder(strings.NewReader(schemas))
	decoder.UseNumber()
	_ = decoder.Decode(&parsed)          // it is part of a message that has been decoded
	canonical, _ := json.Marshal(parsed) // and so can be encoded
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16])
}

// known returns the allowed tools of the last listing. The map is never changed.
func (r *remote) known(tenant string) map[string]*tool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sc := r.scopes[r.scopeKey(tenant)]; sc != nil {
		return sc.tools
	}
	return nil
}

// list asks the server for its tools, on a new session if the one that there was has ended.
func (r *remote) list(ctx context.Context, tenant string) (*session, map[string]*tool, *effect.Result) {
	for first := true; ; first = false {
		s, reused, failed := r.connect(ctx, tenant)
		if failed != nil {
			return nil, nil, failed
		}
		tools, failed := r.pages(ctx, tenant, s)
		if failed == nil {
			r.mu.Lock()
			r.scope(tenant).tools = tools
			r.mu.Unlock()
			return s, tools, nil
		}
		if ctx.Err() != nil || failed.Deferred {
			return nil, nil, failed
		}
		if r.retire(tenant, s); !first || !reused || failed.Code == codeTimeout {
			return nil, nil, failed
		}
	}
}

func (r *remote) pages(ctx context.Context, tenant string, s *session) (map[string]*tool, *effect.Result) {
	tools, before, cursor, size := map[string]*tool{}, r.known(tenant), "", 0
	for range maxPages {
		raw, failed := r.ask(ctx, &tap{tenant: tenant, safety: asRead}, func(ctx context.Context) error {
			_, err := s.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		})
		if failed != nil {
			return nil, failed
		}
		if size += len(raw); size > maxMessage {
			break
		}
		listing := gjson.GetBytes(raw, "tools")
		if !listing.IsArray() {
			return nil, failure(effect.NotTaken, codeMalformed, "what %s gave for its tools is not a list", r.Name)
		}
		for _, listed := range listing.ForEach {
			if name := listed.Get("name").Str; r.Allows(name) == nil {
				tools[name] = readTool(listed, before[name])
			}
		}
		if cursor = gjson.GetBytes(raw, "nextCursor").Str; cursor == "" {
			return tools, nil
		}
	}
	return nil, failure(effect.NotTaken, codeTooLarge, "the tools of %s fill more than %d pages or 10 MiB", r.Name, maxPages)
}

// How long after it began a discovery is still waited for. The first may have a command to start.
const (
	firstPatience = 3 * time.Second
	laterPatience = time.Second
)

// discovery is a listing that runs in the background.
type discovery struct {
	// waiting ends when it does, or when it is no longer worth waiting for.
	waiting context.Context
	running bool
	failing bool
}

// Discover asks every server for its tools, and waits a little for their answers. Those of a
// server that is slower are there next time.
func (c *Client) Discover(ctx context.Context) {
	var waits []context.Context
	for _, r := range c.remotes {
		waits = append(waits, r.discover())
	}
	for _, waiting := range waits {
		select {
		case <-waiting.Done():
		case <-ctx.Done():
		}
	}
}

func (r *remote) discover() context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, d, patience := r.client, r.discovery, laterPatience
	if d == nil {
		d, patience = &discovery{}, firstPatience
		r.discovery = d
	} else if d.running {
		return d.waiting
	}
	waiting, done := context.WithTimeout(c.open, patience)
	d.waiting, d.running = waiting, true
	c.background.Go(func() {
		defer done()
		_, _, failed := r.list(c.open, c.Tenant)
		r.mu.Lock()
		defer r.mu.Unlock()
		if failed != nil && !d.failing && c.open.Err() == nil {
			c.Log.Warn("an MCP server did not list its tools", "resource", r.Name, "code", failed.Code, "detail", failed.Detail)
		}
		d.running, d.failing = false, failed != nil
	})
	return waiting
}

// Learn lists the tools of the server that has NAME.tool, and waits for the answer.
func (c *Client) Learn(ctx context.Context, name string) error {
	server, tool, _ := strings.Cut(name, ".")
	r := c.remotes[server]
	if r == nil {
		return diag.New(codeResource, "the app has no MCP server %.100q", server)
	}
	_, tools, failed := r.list(ctx, c.Tenant)
	if failed != nil && r.Command != nil && ctx.Err() == nil { // it may take only the other handshake
		_, tools, failed = r.list(ctx, c.Tenant)
	}
	switch {
	case failed != nil:
		return diag.New("mcp.server.unavailable", "%s did not list its tools, so the arguments cannot be read (%s: %s)", server, failed.Code, failed.Detail).
			WithClass(diag.Unavailable).WithHint("this request recorded and sent nothing: send it again later, as it is")
	case tools[tool] == nil:
		return diag.New(codeNoTool, "%s has no tool %q", server, tool).WithClass(diag.NotFound)
	}
	return nil
}
