package app

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// modelPrefix keeps a model's name among the HTTP resources apart from an http resource of the same
// name. It is in stored requests, so it never changes.
const modelPrefix = "model:"

// models is what the loader knows of them so far.
type models struct {
	resources map[string]*llm.Resource
	listed    []string
	// written has, for each result kind, the members that hold what its bindings' models wrote.
	written map[string][]string
}

func (l *loader) readModels(root *manifest.Key) {
	l.models = models{resources: map[string]*llm.Resource{}, written: map[string][]string{}}
	for _, entry := range root.Get("resources").Get("model").Entries() {
		name := modelPrefix + entry.Name
		if l.HTTP[name] != nil {
			entry.Invalid("an http resource may not be named %q beside this model", name)
		}
		resource, problems := llm.NewResource(name, llm.ResourceConfig{
			Provider: entry.Need("provider").Choice(llm.Providers()...),
			Model:    entry.Need("model").Word(""),
			Headers:  readTexts(entry.Get("headers")),
			HTTP:     readResource(entry),
		})
		reportAll(entry, problems)
		l.models.resources[entry.Name], l.HTTP[name] = resource, resource.HTTP
	}
	for _, item := range root.Get("capabilities").Get("models").Items() {
		if l.model(item) != nil {
			l.models.listed = append(l.models.listed, item.Text())
		}
	}
}

// model returns the resource that key names, or nil.
func (l *loader) model(key *manifest.Key) *llm.Resource {
	name := key.Word("")
	resource := l.models.resources[name]
	if resource == nil && !key.Failed() {
		key.Errorf("binding.resource.unknown", "no model %q", name).
			WithHint("declare it as [resources.model.%s]", name).Suggest(name, slices.Collect(maps.Keys(l.models.resources)))
	}
	return resource
}

func (l *loader) bindModel(entry *manifest.Key, intent *Intent) {
	intent.Model = true
	key := entry.Need("resource")
	resource, name := l.model(key), key.Word("")
	if resource != nil && !slices.Contains(l.models.listed, name) {
		key.Errorf("binding.resource.unlisted", "the resource %q is not among models", name).WithHint("add it to models under [capabilities]")
	}
	if !entry.Get("messages").Set() {
		entry.Need("prompt")
	}
	config := llm.BindingConfig{
		Prompt:   l.readFile(entry.Get("prompt"), "the app's folder"),
		System:   l.readFile(entry.Get("system"), "the app's folder"),
		Schema:   l.readFile(entry.Get("schema"), "the app's folder").Name,
		Outcomes: readTexts(entry.Get("outcomes")),
		Messages: entry.Get("messages").Word(""),
		Options:  entry.Get("options").Table(),
		Settings: llm.Settings{
			MaxTokens:   entry.Get("max_tokens").Count(0),
			Temperature: readLevel(entry.Get("temperature"), 2),
			TopP:        readLevel(entry.Get("top_p"), 1),
			Effort:      entry.Get("effort").Word(""),
		},
	}
	config.Files = l.referable(config.Schema)
	config.Idempotent = entry.Get("idempotent").OptionalBool()
	for _, item := range entry.Get("stop").Items() {
		config.Stop = append(config.Stop, item.Text())
	}
	if !intent.ofTool {
		intent.ReceiptKind = l.own(entry.Need("result_kind"), "model binding")
	}
	if intent.ReceiptKind != "" {
		member := llm.TextMember
		if entry.Get("schema").Set() {
			member = llm.OutputMember
		}
		l.models.written[intent.ReceiptKind] = append(l.models.written[intent.ReceiptKind], member)
	}
	if resource != nil && intent.Relation != nil {
		binder, problems := resource.Bind(config, intent.Relation.Columns)
		intent.Binder = binder
		for _, e := range problems {
			if e.Pos.Line > 0 {
				l.fail(e)
			} else {
				reportAll(entry, diag.List{e})
			}
		}
	}
	l.readPolicies(entry, name, intent)
}

// readFile returns the file that key names, which belongs in a folder, or one with no name.
func (l *loader) readFile(key *manifest.Key, folder string) diag.Source {
	name := key.Path()
	switch text, found := l.Files[name]; {
	case name == "":
	case !found:
		key.Errorf("binding.file.missing", "no file %.100q", name).WithHint("this is the path of a file under %s", folder).Suggest(name, l.Files.names())
	case strings.TrimSpace(string(text)) == "":
		key.Invalid("%s is empty", name)
	default:
		return l.Files.source(name)
	}
	return diag.Source{}
}

// readLevel returns a number from 0 to most, or nil.
func readLevel(key *manifest.Key, most float64) *float64 {
	if !key.Set() {
		return nil
	}
	level := math.NaN()
	switch v, ok := key.Scalar(); {
	case !ok:
		return nil
	case v.Type() == value.TypeInt:
		level = float64(v.Int())
	case v.Type() == value.TypeFloat:
		level = v.Float()
	}
	if 0 <= level && level <= most {
		return &level
	}
	key.Invalid("expected a number from 0 to %g", most)
	return nil
}
