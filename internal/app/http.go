package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
)

var httpMembers = []string{"request", "response", "egress", "blob", "redacted"}

func (l *loader) readHTTP(root *manifest.Key) {
	l.HTTP = map[string]*httpfetch.Resource{}
	for _, entry := range root.Get("resources").Get("http").Entries() {
		resource, problems := httpfetch.NewResource(entry.Name, readResource(entry))
		reportAll(entry, problems)
		l.HTTP[entry.Name] = resource
	}
	for _, item := range root.Get("capabilities").Get("http_clients").Items() {
		if name := item.Word(""); l.declaresHTTP(item, name) {
			l.httpClients = append(l.httpClients, name)
		}
	}
}

func readResource(entry *manifest.Key) httpfetch.ResourceConfig {
	return httpfetch.ResourceConfig{
		BaseURL:           entry.Get("base_url").Text(),
		AllowedHosts:      entry.Get("allowed_hosts").Words(),
		CredentialRef:     entry.Get("credential_ref").Word(""),
		CredentialHeader:  entry.Get("credential_header").Text(),
		CredentialField:   entry.Get("credential_field").Text(),
		TLS:               entry.Get("tls").Text(),
		CAFile:            entry.Get("ca_file").Text(),
		Timeout:           entry.Get("timeout").Text(),
		IdempotencyHeader: entry.Get("idempotency_header").Text(),
		IdempotencyWindow: entry.Get("idempotency_window").Text(),
		PrivateNetwork:    entry.Get("private_network").Any(),
		Outcomes:          readTexts(entry.Get("outcomes")),
	}
}

func (l *loader) declaresHTTP(key *manifest.Key, name string) bool {
	_, declared := l.HTTP[name]
	if !declared && !key.Failed() {
		key.Errorf("binding.resource.unknown", "no resource %q", name).
			WithHint("declare it as [resources.http.%s] in %s", name, manifestFile).Suggest(name, slices.Collect(maps.Keys(l.HTTP)))
	}
	return declared
}

func (l *loader) bindHTTP(entry *manifest.Key, intent *Intent) {
	key := entry.Need("resource")
	name := key.Word("")
	if l.declaresHTTP(key, name) && !slices.Contains(l.httpClients, name) {
		key.Errorf("binding.resource.unlisted", "the resource %q is not among http_clients", name).
			WithHint("add it to http_clients under [capabilities] in %s", manifestFile)
	}
	config := httpfetch.BindingConfig{Request: readRequest(entry.Get("request")), Outcomes: readTexts(entry.Get("outcomes"))}
	config.Response = entry.Get("response").Choice("inline", "blob")
	config.Idempotent = entry.Get("idempotent").OptionalBool()
	if resource := l.HTTP[name]; resource != nil && intent.Relation != nil {
		binder, problems := resource.Bind(config, intent.Relation.Columns)
		intent.Binder = binder
		reportAll(entry, problems)
	}
	l.readPolicies(entry, name, intent)
}

func readTexts(table *manifest.Key) map[string]string {
	texts := map[string]string{}
	for _, key := range table.Entries() {
		texts[key.Name] = key.Text()
	}
	return texts
}

func readRequest(request *manifest.Key) *httpfetch.RequestConfig {
	if !request.Set() {
		return nil
	}
	return &httpfetch.RequestConfig{
		Method:         request.Get("method").Text(),
		Path:           request.Get("path").Text(),
		URL:            request.Get("url").Text(),
		Query:          request.Get("query").Table(),
		Headers:        request.Get("headers").Table(),
		Body:           request.Get("body").Text(),
		JSON:           request.Get("json").Any(),
		Form:           request.Get("form").Table(),
		IdempotencyKey: request.Get("idempotency_key").Text(),
	}
}

// reportAll places a capability's problems, each of which names its key below entry in Pos.File.
// A key whose value had the wrong type has been reported already.
func reportAll(entry *manifest.Key, problems diag.List) {
	fresh := slices.DeleteFunc(problems, func(e *diag.Error) bool {
		key := entry.Find(e.Pos.File)
		return key.Failed() && !key.IsTable()
	})
	for _, e := range fresh {
		key := entry.Find(e.Pos.File)
		if key.Report(e); key.Name == "credential_ref" || strings.Contains(e.Excerpt, "@") {
			e.Excerpt = "" // the mistake may be a credential, pasted here or into a URL
		}
	}
}
