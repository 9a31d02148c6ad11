package node_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// shelf puts each note in a blob, and gets each blob that was put or is wanted.
var shelf = jobs{binding: post, tables: `
[[mappers]]
kind = "note"
relation = "note"
columns = { name = "name", content = "content" }

[[mappers]]
kind = "wanted"
relation = "shelved"
columns = { ref = "ref", size = "size" }
defaults = { size = 0 }

[[mappers]]
kind = "effect.result"
intent = "intent.put"
relation = "shelved"
columns = { ref = "blob.ref", size = "blob.size" }

[[mappers]]
kind = "effect.result"
intent = "intent.get"
relation = "got"
columns = { ref = "blob.ref", content = "content" }

[capabilities.intents."intent.put"]
capability = "blob.put"
identity_keys = ["name"]

[capabilities.intents."intent.get"]
capability = "blob.get"

[tenants."*".http_egress]
rate = "1/h"
on_exceeded = "deny"
`, rules: `
relation note(name: text, content: text)
relation shelved(ref: text, size: int)
relation got(ref: text, content: text)
relation intent.put(name: text, content: text)
relation intent.get(ref: text)
rule intent.put(name, content) :- note(name, content).
rule intent.get(ref) :- shelved(ref, _).
`}

func observation(kind string, names []string, texts ...string) lineage.Observation {
	row := make(value.Row, len(texts))
	for i, text := range texts {
		row[i] = value.Text(text)
	}
	return lineage.Observation{Kind: kind, Payload: value.AppendObject(nil, names, row)}
}

func refOf(content string) string { return blob.Ref(sha256.Sum256([]byte(content))).String() }

func (w *world) upload(content string) string {
	w.t.Helper()
	info, err := w.Blobs().Put(w.t.Context(), strings.NewReader(content))
	w.must(err)
	return info.Ref.String()
}

func (w *world) download(text string) string {
	w.t.Helper()
	ref, err := blob.ParseRef(text)
	w.must(err)
	stored, _, err := w.Blobs().Open(w.t.Context(), ref)
	w.must(err)
	content, err := io.ReadAll(stored)
	w.must(err)
	return string(content)
}

func TestAnyBytesGoThroughBlobsAndUseNoQuota(t *testing.T) {
	w := startWorld(t, shelf)
	binary := "\x00\xff\xed\xa0\x80\xed\xb0\x80\""
	contents := []string{"", "héllo \"😀\"\r\n", strings.Repeat("long ", 20_000), binary}
	for i, content := range contents[:3] {
		w.observe("main", observation("note", []string{"name", "content"}, fmt.Sprint(i), content))
	}
	w.observe("main", observation("wanted", []string{"ref"}, " "+strings.ToUpper(w.upload(binary))))
	w.idle()
	w.restart()
	got := w.rows("main", "got")
	for _, content := range contents {
		if !slices.Contains(got, value.Row{value.Text(refOf(content)), value.Text(content)}.Fact("")) {
			t.Errorf("%.20q did not come back", content)
		}
	}
	w.submit("a")
	w.idle()
	w.expectSent("a")
}

func TestAGetThatCannotBeHadFailsWithItsCode(t *testing.T) {
	w := startWorld(t, shelf)
	for code, ref := range map[string]string{
		"blob.ref.invalid": "sha256:12", "blob.missing": refOf("never put"), "blob.too_large": w.upload(strings.Repeat("x", 10<<20+1)),
	} {
		w.observe(code, observation("wanted", []string{"ref"}, ref))
		w.idle()
		if got := w.effects(node.Selection{Lineage: code}); len(got) != 1 || got[0].State != "failed" || got[0].Code != code {
			t.Errorf("got %+v, want %s", got, code)
		}
	}
}

var downloads = jobs{
	binding:  `response = "blob"` + "\n" + `request = { method = "GET", path = "/$name" }`,
	resource: `credential_ref = "KEY"`,
	rules:    "relation saved(ref: text, size: int, redacted: bool)",
	tables: `
[[mappers]]
kind = "effect.result"
intent = "intent.work"
relation = "saved"
columns = { ref = "blob.ref", size = "blob.size", redacted = "redacted" }
`}

func TestAResponseIsStreamedIntoABlob(t *testing.T) {
	const key = "sk_live_4eC39HqLyjWD"
	large := bytes.Repeat([]byte("0123456789abcde\xff"), 11<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large[:100_000])
	w := newWorld(t, downloads)
	w.env["KEY"] = key
	w.restart()
	w.provide(func(rw http.ResponseWriter, r request) {
		switch r.name {
		case "large":
			rw.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(rw)
			_, _ = zipped.Write(large)
			_ = zipped.Close()
		case "echo":
			fmt.Fprint(rw, "you sent ", r.token)
		case "cut":
			rw.Header().Set("Content-Length", "100")
			fmt.Fprint(rw, "half")
		default:
			http.Error(rw, "no such file", http.StatusNotFound)
		}
	})
	w.submit("large", "echo", "cut", "absent")
	w.idle()
	w.expect("cut", "queued http.connection.lost 1")
	w.expect("absent", "failed http.status.404 1")
	saved := w.rows("main", "saved")
	for content, redacted := range map[string]bool{string(large): false, "you sent Bearer [redacted]": true} {
		row := value.Row{value.Text(refOf(content)), value.Int(int64(len(content))), value.Bool(redacted)}
		if len(saved) != 2 || !slices.Contains(saved, row.Fact("")) || w.download(refOf(content)) != content {
			t.Errorf("%.30q was not saved: %v", content, saved)
		}
	}
}
