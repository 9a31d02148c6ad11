package llm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/llm/llmtest"
)

func echoing(t *testing.T, provider string) *llmtest.Server {
	return llmtest.Start(t, provider, func(c llmtest.Call) llmtest.Reply { return llmtest.Reply{Text: c.Prompt} })
}

func TestASchemaThatNoConstraintExpressesGoesInTheSystemPrompt(t *testing.T) {
	many := func(n int, each string) string {
		var properties []string
		for i := range n {
			properties = append(properties, fmt.Sprintf(`"p%d":%s`, i, each))
		}
		return `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
	}
	for _, c := range []struct{ provider, schema, good, bad string }{
		{"anthropic", `{"type":"object","additionalProperties":{"type":"integer"}}`, `{"a":1}`, `{"a":"b"}`},
		{"anthropic", `{"type":"object","properties":{"any":{}},"required":["any"]}`, `{"any":[]}`, `{}`},
		{"anthropic", `{"type":"object","properties":{"next":{"$ref":"#"}}}`, `{"next":{"next":{}}}`, `{"next":{"next":1}}`},
		{"anthropic", `{"$ref":"#/$defs/a","$defs":{"a":{"type":"array","items":{"$ref":"#/$defs/a"}}}}`, `[[[]]]`, `[[1]]`},
		{"anthropic", `{"$ref":"#n","$defs":{"a":{"$anchor":"n","type":"integer"}}}`, `1`, `"a"`},
		{"anthropic", `{"enum":[[1],[2]]}`, `[2]`, `[3]`},
		{"anthropic", many(25, `{"type":"integer"}`), `{"p0":1}`, `{"p0":null}`},
		{"anthropic", many(17, `{"type":["integer","null"]}`), `{"p0":null}`, `{"p0":"a"}`},
		{"openai", `{"type":"array","items":{"type":"integer"}}`, `[1]`, `["a"]`},
	} {
		server, config := echoing(t, c.provider), withSchema(c.schema)
		config.System = file("Be brief")
		m := bind(t, c.provider, local(server.URL, "KEY"), config)
		for _, good := range []string{c.good, "```json\n" + c.good + "\n```\n"} {
			if result := m.ask(good, ""); gjson.GetBytes(result.Receipt, "output").Raw != c.good {
				t.Errorf("%s: %s: %s", c.schema, result.Detail, result.Receipt)
			}
		}
		if result := m.ask(c.bad, ""); result.Code != "llm.schema.invalid" {
			t.Errorf("%s took %s", c.schema, c.bad)
		}
		sent := gjson.Parse(server.Calls()[0].Body)
		system := sent.Get("system").Str + sent.Get(`messages.#(role=="system").content`).Str
		if sent.Get("[output_config,response_format]").Raw != "[]" || !strings.HasPrefix(system, "Be brief\n\n") || !strings.HasSuffix(system, c.schema) {
			t.Error(sent.Raw)
		}
	}
}

func TestFilesThatASchemaRefersToAreSentAsOne(t *testing.T) {
	config := withSchema(`{"type": "object", "required": ["const", "b"], "properties": {
		"const": {"$ref": "money.json#/$defs/cents"}, "b": {"$ref": "../b.json"}}}`,
		"s/money.json", `{"$defs": {"cents": {"$ref": "#/$defs/n"}, "n": {"type": "integer", "minimum": 1}}}`,
		"b.json", `{"type": "array", "items": {"$ref": "s/money.json#/$defs/n"}}`, "unused.json", `{}`)
	for provider, path := range map[string]string{"openai": "response_format.json_schema.schema", "anthropic": "output_config.format.schema"} {
		server := echoing(t, provider)
		m := bind(t, provider, local(server.URL, "KEY"), config)
		if good, bad := m.ask(`{"const":1,"b":[2]}`, ""), m.ask(`{"const":1,"b":[0]}`, ""); good.Code != "" || bad.Code != "llm.schema.invalid" {
			t.Fatalf("%s: %s; %s", provider, good.Detail, bad.Detail)
		}
		const want = `["#/$defs/part1","#/$defs/part2","integer","#/$defs/part3","#/$defs/part2"]`
		sent := gjson.Get(server.Calls()[0].Body, path)
		if sent.Get("[properties.const.$ref,$defs.part1.$ref,$defs.part2.type,properties.b.$ref,$defs.part3.items.$ref]").Raw != want {
			t.Errorf("%s got %s", provider, sent.Raw)
		}
	}
}
