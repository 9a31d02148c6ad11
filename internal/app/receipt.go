package app

import (
	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/schema"
)

// typedReceipt is a kind of receipt whose body, when the attempt is done, fits a schema.
type typedReceipt struct {
	file   string
	schema *schema.Schema
}

func (t *typedReceipt) check(receipt []byte) error {
	body, done := mapper.DoneBody(receipt)
	if !done {
		return nil
	}
	if err := t.schema.Validate([]byte(body)); err != nil {
		return diag.New("receipt.schema.invalid", "the response does not fit %s: %s", t.file, diag.From(err).Message)
	}
	return nil
}

// readReceiptKind takes the keys that name a binding's receipts only where they belong.
func (l *loader) readReceiptKind(entry *manifest.Key, intent *Intent) {
	capability := entry.Get("capability").Text()
	// Find does not make a key known, so it is not offered where it cannot be used.
	if key := entry.Find("result_kind"); key != entry && capability != "llm.complete" {
		key.Refuse("binding.result_kind.misplaced", "this belongs only on an llm.complete binding").
			WithHint("a plugin's http.fetch binding names its kind with receipt_kind; other bindings have a fixed one")
	}
	if capability == httpfetch.Name && entry.Pos().File != manifestFile {
		l.readTypedReceipt(entry, intent)
		return
	}
	hint := "an llm.complete binding names its kind with result_kind; other capabilities have a fixed one"
	if capability == httpfetch.Name {
		hint = "move the binding into a plugin, or map its effect.result receipts"
	}
	for _, name := range []string{"receipt_kind", "receipt_schema"} {
		if key := entry.Find(name); key != entry {
			key.Refuse("binding.receipt_kind.misplaced", "this belongs only on an http.fetch binding in a plugin's %s", pluginFile).WithHint("%s", hint)
		}
	}
}

func (l *loader) readTypedReceipt(entry *manifest.Key, intent *Intent) {
	if !entry.Get("receipt_kind").Set() && !entry.Get("receipt_schema").Set() {
		return
	}
	kind, file := entry.Need("receipt_kind"), entry.Need("receipt_schema")
	if !entry.Get("request").Set() {
		kind.Errorf("binding.receipt_kind.untemplated", "a typed receipt answers one shape of request, so it needs a request template").
			WithHint("add a request table, with its method and path")
	}
	if response := entry.Find("response"); response.Any() == "blob" {
		response.Errorf(codeConflict, "a blob is not checked against receipt_schema")
	}
	compiled := l.readSchema(file)
	name := l.own(kind, "typed receipt")
	if name == "" {
		return
	}
	if intent.ReceiptKind = name; compiled == nil {
		return
	}
	if first := l.typed[name]; first != nil && first.file != file.Path() {
		file.Errorf(codeConflict, "receipts of the kind %q already have the schema %s", name, first.file)
	}
	l.typed[name] = &typedReceipt{file.Path(), compiled}
}
