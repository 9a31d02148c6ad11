package httpfetch

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// columnRequest is a binding with no template: the intent's own columns spell the request.
type columnRequest struct {
	resource                                     *Resource
	method, path, url, query, headers, body, key column
}

// column is a place in the row, or -1 if the intent has no such column.
type column int

func (c column) text(args effect.Args) string {
	if c < 0 {
		return ""
	}
	return args.Row[c].String()
}

func (r *Resource) bindColumns(p *problems, columns []value.Column) *columnRequest {
	index := func(name string) column {
		return column(slices.IndexFunc(columns, func(c value.Column) bool { return c.Name == name }))
	}
	text := func(name string) column {
		i := index(name)
		if i >= 0 && columns[i].Type != value.TypeText {
			p.add("request", "with no request table, the intent's column %s must be text, not %s", name, columns[i].Type)
		}
		return i
	}
	c := &columnRequest{
		resource: r, method: text("method"), path: text("path"), url: text("url"),
		query: text("query"), headers: text("headers"), body: text("body"), key: index("idempotency_key"),
	}
	if c.method < 0 || c.path < 0 && c.url < 0 {
		p.add("request", "with no request table, the intent needs the columns method and either path or url").
			hint("add a request table to the binding, or those columns to the intent")
	} else if c.url < 0 {
		r.requireBase(p, "request")
	}
	return c
}

func (c *columnRequest) draft(args effect.Args) (request, *diag.Error) {
	req := request{method: c.method.text(args), body: c.body.text(args), key: c.key.text(args)}
	url, path := c.url.text(args), c.path.text(args)
	if (url == "") == (path == "") {
		return req, invalid("exactly one of the columns path and url must have a value")
	}
	url, err := c.resource.locate(url, path)
	if err != nil {
		return req, err
	}
	query, err := fields("query", c.query.text(args))
	if err != nil {
		return req, err
	}
	var params []byte
	for _, f := range query {
		params = appendComponent(appendParam(params, f.Name), f.Value)
	}
	req.url = withQuery(url, string(params))
	req.headers, err = fields("headers", c.headers.text(args))
	for i, f := range req.headers {
		req.headers[i].Name = strings.ToLower(f.Name)
	}
	return req, err
}

// fields reads a column that holds a JSON object. A list repeats its name, and null leaves it out.
func fields(column, text string) ([]egress.Field, *diag.Error) {
	if text == "" {
		return nil, nil
	}
	object := gjson.Parse(text)
	if !object.IsObject() || !validJSON(text) {
		return nil, invalid(`the column %s must be empty or hold a JSON object, such as {"name":"value"}`, column)
	}
	var all []egress.Field
	for name, member := range object.ForEach {
		for _, item := range member.Array() {
			if item.Type == gjson.JSON {
				return nil, invalid("in the column %s, %.80q must be text, a number, a boolean or a list of those", column, name.Str)
			}
			if item.Type != gjson.Null {
				all = append(all, egress.Field{Name: scalarText(name), Value: scalarText(item)})
			}
		}
	}
	return all, nil
}
