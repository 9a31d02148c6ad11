package lineage_test

import (
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/lineage"
)

var encodesPayload = app.Files{
	"tarski.toml": []byte(`[[mappers]]
kind = "note"
script = "mappings/note.star"
relations = ["note"]
[capabilities]
http_clients = ["notes"]
[resources.http.notes]
base_url = "https://notes.example.com"
[capabilities.intents."intent.send"]
capability = "http.fetch"
resource = "notes"
request = { method = "POST", path = "/", json = { text = "$text" } }
`),
	"mappings/note.star": []byte("def map(obs):\n    return [row(\"note\", text = json.encode(obs.payload))]\n"),
	"ontology/a.dh":      []byte("relation note(text: text)\nrelation intent.send(text: text)\nrule intent.send(t) :- note(t).\n"),
}

// The log has one write, which succeeded. Its identity is what json.encode made of a text with DEL in it.
func TestAWriteWhoseIdentityAScriptEncodedIsNotSentAgain(t *testing.T) {
	p := lineage.Prepare(must(app.Load(encodesPayload)))
	r := namedRig(t, p, "main")
	r.log.Write(releasedLog("encoded"))
	stored := len(r.records())
	r.deploy(p)
	r.add(lineage.Observation{Kind: "other", Payload: []byte(`{}`)})
	r.same(r.kinds()[stored:], []string{"other"})
	r.replays()
}
