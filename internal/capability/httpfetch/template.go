package httpfetch

import (
	"encoding"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/capability/template"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// templateRequest is a binding's request table, checked against the intent's columns.
type templateRequest struct {
	method, key template.Template
	url         *urlTemplate
	headers     []named
	// body is nil if there is none.
	body bodyTemplate
}

// named is a header or a parameter.
type named struct {
	name  string
	value template.Template
}

// compiler reads the values of a request table.
type compiler struct {
	*problems
	columns []value.Column
}

func (r *Resource) bindTemplate(c compiler, config *RequestConfig) *templateRequest {
	t := &templateRequest{
		method: c.text("request.method", config.Method),
		key:    c.text("request.idempotency_key", config.IdempotencyKey),
		url:    c.url(r, config),
	}
	if config.Method == "" {
		c.add("request.method", "the request needs a method, such as GET or POST")
	} else if !strings.Contains(config.Method, "$") {
		c.adopt("request.method", egress.CheckMethod(strings.ToUpper(config.Method)))
	}
	if key, constant := t.key.Constant(); constant && key != "" {
		c.add("request.idempotency_key", "every request would have the same key, and the provider would act on only the first").
			hint("use ${effect.id}")
	}

	var contentType string
	seen := map[string]bool{r.keyHeader: config.IdempotencyKey != ""}
	for _, name := range slices.Sorted(maps.Keys(config.Headers)) {
		key := "request.headers." + name
		h := named{strings.ToLower(name), c.scalar(key, config.Headers[name])}
		sample := skeleton(h.value, "x")
		c.adopt(key, r.checkHeader(egress.Field{Name: h.name, Value: sample}))
		if seen[h.name] {
			c.add(key, "the header %s is given twice", h.name)
		}
		if seen[h.name] = true; h.name == "content-type" {
			contentType = strings.ToLower(sample)
		}
		t.headers = append(t.headers, h)
	}
	var implied string
	if t.body, implied = c.body(config, contentType); implied != "" && !seen["content-type"] {
		t.headers = append(t.headers, named{"content-type", template.Template{{Literal: implied}}})
	}
	return t
}

func (t *templateRequest) draft(args effect.Args) (req request, err *diag.Error) {
	req.method = t.method.Text(args)
	if req.url, err = t.url.fill(args); err != nil {
		return req, err
	}
	if len(t.key) > 0 && !t.key.Omitted(args) {
		if req.key = t.key.Text(args); req.key == "" {
			return req, invalid("the idempotency key is empty").WithHint("write ${%s?} to send no key then", t.key[0].Name)
		}
	}
	req.headers = make([]egress.Field, 0, len(t.headers)+1)
	for _, h := range t.headers {
		if !h.value.Omitted(args) {
			req.headers = append(req.headers, egress.Field{Name: h.name, Value: h.value.Text(args)})
		}
	}
	if t.body != nil {
		req.body, err = t.body(args)
	}
	return req, err
}

func (c compiler) text(key, text string) template.Template {
	t, err := template.Parse(text, c.columns)
	if err != nil {
		c.keep(key, err)
	}
	return t
}

// scalar reads a value that is sent as text.
func (c compiler) scalar(key string, v any) template.Template {
	if text, ok := v.(string); ok {
		return c.text(key, text)
	}
	return template.Template{{Literal: c.constant(key, v).String()}}
}

// constant reads a TOML number, boolean or date.
func (c compiler) constant(key string, v any) value.Value {
	switch v := v.(type) {
	case int64:
		return value.Int(v)
	case bool:
		return value.Bool(v)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return value.Float(v)
		}
	case encoding.TextMarshaler:
		if text, err := v.MarshalText(); err == nil {
			return value.Text(string(text))
		}
	}
	c.add(key, "the value must be text, a finite number, a boolean or a date")
	if _, table := v.(map[string]any); table {
		c.hint(`quote a name that has dots or brackets: "metadata[order]" = "$order"`)
	}
	return value.Value{}
}

// params reads a query or a form. A list repeats its name.
func (c compiler) params(key string, table map[string]any) []named {
	var params []named
	for _, name := range slices.Sorted(maps.Keys(table)) {
		items, isList := table[name].([]any)
		if !isList {
			items = []any{table[name]}
		}
		for _, item := range items {
			params = append(params, named{name, c.scalar(key+"."+name, item)})
		}
	}
	return params
}

func appendParams(b []byte, params []named, args effect.Args) []byte {
	for _, p := range params {
		if !p.value.Omitted(args) {
			b = appendComponent(appendParam(b, p.name), p.value.Text(args))
		}
	}
	return b
}

// skeleton returns a template's text with filler for each placeholder, to check the rest at load.
func skeleton(t template.Template, filler string) string {
	var b strings.Builder
	for _, p := range t {
		if b.WriteString(p.Literal); p.Name != "" {
			b.WriteString(filler)
		}
	}
	return b.String()
}
