package mapper

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// origin is where a path starts.
type origin uint8

const (
	inPayload    origin = iota
	inResponse          // a receipt's body, parsed as JSON
	inElement           // the current element of each
	wholeBody           // a receipt's body, as bytes
	wholeContent        // a blob's content, as bytes
	inVariable
)

// path is a place that a mapper reads.
type path struct {
	text     string
	pos      diag.Pos
	origin   origin
	steps    []string
	variable variable
	// route has the node of the origin, then one for each step.
	route []*node
}

type variable uint8

const (
	varHead variable = iota
	varTime
	varIndex
	varID
	varActor
	varLineage
	varSource
	varTenant
)

var variables = map[string]variable{
	"$head": varHead, "$time": varTime, "$index": varIndex,
	"$id": varID, "$actor": varActor, "$lineage": varLineage, "$source": varSource, "$tenant": varTenant,
}

func (v variable) typ() value.Type {
	if v <= varIndex {
		return value.TypeInt
	}
	return value.TypeText
}

func (r *run) variable(v variable) value.Value {
	switch v {
	case varHead:
		return value.Int(int64(r.Head))
	case varTime:
		return value.Int(r.Time)
	case varIndex:
		return value.Int(int64(r.index))
	case varID:
		return value.Text(r.ID)
	case varActor:
		return value.Text(r.Actor)
	case varSource:
		return value.Text(r.Source)
	case varLineage:
		return value.Text(r.Lineage)
	}
	return value.Text(r.Tenant)
}

// varies reports whether the path can have another value for each element.
func (p *path) varies() bool {
	return p.origin == inElement || p.origin == inVariable && p.variable == varIndex
}

const maxDepth = 64

// readPath reads the path written at key, and adds it to those that the mapper's scans look for.
// A bare path starts at from. It returns nil after reporting a problem.
func (m *mapper) readPath(key *manifest.Key, text string, from origin) *path {
	p := &path{text: text, pos: key.Pos(), origin: from}
	rest, rooted := strings.CutPrefix(text, "$")
	switch {
	case rooted && rest != "" && rest[0] != '.' && rest[0] != '/':
		return p.readVariable(key, from)
	case rooted:
		p.origin, rest = inPayload, strings.TrimPrefix(rest, ".")
	}
	var hint string
	if p.steps, hint = split(rest); hint != "" {
		key.Errorf("mapper.path.invalid", "%q is not a path", text).WithHint("%s", hint)
		return nil
	}
	if m.receipt && p.origin == inPayload && !m.readReceiptPath(key, p) {
		return nil
	}
	if p.origin != wholeBody && p.origin != wholeContent {
		p.route = m.nodes.route(p.origin, p.steps)
	}
	return p
}

func (p *path) readVariable(key *manifest.Key, from origin) *path {
	v, known := variables[p.text]
	switch {
	case !known:
		names := slices.Sorted(maps.Keys(variables))
		key.Errorf("mapper.path.invalid", "there is no variable %q", p.text).
			WithHint("there are %s; a payload field is written without the $", strings.Join(names, ", ")).Suggest(p.text, names)
		return nil
	case v == varIndex && from != inElement:
		key.Errorf("mapper.path.invalid", "$index is for the columns of a mapper with each")
		return nil
	}
	p.origin, p.variable = inVariable, v
	return p
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// split returns the steps of a dotted path or a JSON Pointer, or what is wrong with it.
func split(text string) (steps []string, hint string) {
	switch {
	case text == "" || text == ".":
		return nil, ""
	case text[0] == '/':
		if strings.Count(text, "~") != strings.Count(text, "~0")+strings.Count(text, "~1") {
			return nil, "in a JSON Pointer, write ~ as ~0 and / as ~1"
		}
		for step := range strings.SplitSeq(text[1:], "/") {
			steps = append(steps, pointerEscapes.Replace(step))
		}
	case strings.ContainsAny(text, "[]"):
		return nil, "write an index as in items.0.id; a key with brackets needs a JSON Pointer"
	default:
		if steps = strings.Split(text, "."); slices.Contains(steps, "") {
			return nil, "it has an empty step; a key with dots needs a JSON Pointer, as in /a.b/c"
		}
	}
	if len(steps) > maxDepth {
		return nil, "it has more than 64 steps"
	}
	return steps, ""
}
