package llm

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/template"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// BindingConfig is the part of a binding that concerns the model. A file that is not given has no Name.
type BindingConfig struct {
	Prompt, System diag.Source
	// Schema is the name of one of Files, which has all that it may refer to.
	Schema string
	Files  map[string][]byte
	// Idempotent and Outcomes are as for any HTTP binding.
	Idempotent *bool
	Outcomes   map[string]string
	// Messages is the placeholder of a column that holds the turns before the prompt.
	Messages string
	Settings
	// Options are further members of the request's body, as a TOML decoder gives them.
	Options map[string]any
}

// Settings are those that both providers have. One that is zero is left to the provider.
type Settings struct {
	MaxTokens         int
	Temperature, TopP *float64
	Stop              []string
	Effort            string
}

// question is one call, in no provider's format.
type question struct {
	Settings
	model, host, system string
	messages            []message
	constraint          any
}

type binding struct {
	resource                 *Resource
	endpoint                 *httpfetch.Endpoint
	prompt, system, messages template.Template
	// fixed is the question without its words.
	fixed question
	// guide ends the system prompt.
	guide   string
	options map[string]any
	terms   []byte
}

// unread are the options whose answers would not be one finished text.
var unread = []string{"stream", "stream_options", "n", "tools", "tool_choice", "functions", "function_call"}

// Bind checks a binding against its intent's columns. A problem that has a line is in a prompt;
// in any other, Pos.File is the key that it concerns. The Binder is nil if there are any.
func (r *Resource) Bind(c BindingConfig, columns []value.Column) (effect.Binder, diag.List) {
	var problems diag.List
	report := func(key string, err *diag.Error) {
		if err != nil {
			problems = append(problems, err.At(diag.Pos{File: key}))
		}
	}
	b := &binding{resource: r, options: c.Options, fixed: question{Settings: c.Settings, model: r.model, host: r.host}}
	b.endpoint, problems = r.endpoint.Under(c.Idempotent, c.Outcomes)
	b.prompt, b.system = parsePrompt(c.Prompt, columns, &problems), parsePrompt(c.System, columns, &problems)

	var err *diag.Error
	if b.messages, err = template.Parse(c.Messages, columns); err == nil && c.Messages != "" && !b.messages.Whole() {
		err = badBinding("messages is one placeholder, for a column that holds the conversation").WithHint(`as in messages = "$history"`)
	}
	report("messages", err)

	t := terms{Provider: r.providerName, Name: r.model}
	if c.Schema != "" {
		report("schema", b.holdTo(c, &t))
	}
	own := r.encode(b.fixed)
	for _, name := range slices.Sorted(maps.Keys(c.Options)) {
		if _, set := own[name]; set {
			report("options."+name, badBinding("%s comes from the binding's own keys, and cannot be an option", name))
		} else if slices.Contains(unread, name) {
			report("options."+name, badBinding("%s cannot be set: a call has one answer, which is text and comes whole", name))
		} else if _, err := value.Encode(c.Options[name]); err != nil {
			report("options."+name, badBinding("this cannot be sent as JSON: %w", err))
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	b.terms, _ = value.Encode(t) // the schema has been read as JSON
	return b, nil
}

func badBinding(format string, args ...any) *diag.Error {
	return diag.New("llm.binding.invalid", format, args...)
}

// holdTo gives the provider the schema as a constraint if it can take it so, and otherwise in words.
func (b *binding) holdTo(c BindingConfig, t *terms) *diag.Error {
	var err error
	if t.Schema, err = readSchema(c.Schema, c.Files); err != nil {
		return diag.From(err)
	}
	if whole := t.Schema.bundle(); !whole.lost {
		b.fixed.constraint = b.resource.constrain(whole)
	}
	if t.Guided = b.fixed.constraint == nil; t.Guided {
		b.guide = t.Schema.guide()
	}
	return nil
}

// parsePrompt goes line by line, so that each problem has its place.
func parsePrompt(file diag.Source, columns []value.Column, problems *diag.List) template.Template {
	t, err := template.Parse(strings.TrimRight(file.Text, "\n"), columns)
	if err == nil {
		return t
	}
	for i, line := range strings.Split(file.Text, "\n") {
		if _, err := template.Parse(line, columns); err != nil {
			*problems = append(*problems, file.Errorf(i+1, 0, err.Code, "%s", err.Message).WithHint("%s", err.Hint))
		}
	}
	return nil
}

func (b *binding) Freeze(args effect.Args) (effect.Request, error) {
	q := b.fixed
	var err error
	if q.messages, err = conversation(b.messages.Text(args), b.prompt.Text(args)); err != nil {
		return effect.Request{}, err
	}
	if q.system = b.system.Text(args); q.system != "" && b.guide != "" {
		q.system += "\n\n"
	}
	q.system += b.guide
	members := given(b.resource.encode(q))
	maps.Copy(members, b.options)
	body, err := value.Encode(members)
	if err != nil {
		return effect.Request{}, badRequest("%w", err)
	}
	return b.endpoint.Freeze(Name, string(body), termsMember, b.terms)
}

// given drops the members that are nil.
func given(members map[string]any) map[string]any {
	maps.DeleteFunc(members, func(_ string, v any) bool { return v == nil })
	return members
}

func unlessZero[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

func unlessEmpty(list []string) any {
	if len(list) == 0 {
		return nil
	}
	return list
}
