package httpfetch_test

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
)

func expectProblem(t *testing.T, input string, problems diag.List, key, words string) {
	t.Helper()
	if len(problems) != 1 || problems[0].Pos.File != key || !strings.Contains(problems[0].Error(), words) ||
		strings.Contains(problems[0].Error(), "hunter2") {
		t.Errorf("%s:\ngot %v\nwant one problem at %s with %q", input, problems, key, words)
	}
}

func TestABadResourceNamesItsKey(t *testing.T) {
	for _, c := range [][3]string{
		{`timeout = "1s"`, "base_url", "needs a base_url"},
		{`base_url = "api.example.com"`, "base_url", "https://"},
		{`base_url = "http://api.example.com"`, "base_url", "allow_http"},
		{`base_url = "https://me:hunter2@api.example.com"`, "base_url", "credential_ref"},
		{`base_url = "https://api.example.com?key=hunter2"`, "base_url", "query"},
		{`allowed_hosts = ["*"]`, "allowed_hosts", "*.example.com"},
		{`allowed_hosts = ["https://api.example.com"]`, "allowed_hosts", "not a host"},
		{`allowed_hosts = ["*.1.2.3.4"]`, "allowed_hosts", "not a host"},
		{example + "\ntls = \"none\"", "tls", "https_only"},
		{example + "\ntimeout = \"30\"", "timeout", "not a duration"},
		{example + "\nidempotency_window = \"0s\"", "idempotency_window", "more than zero"},
		{example + "\nidempotency_header = \"a b\"", "idempotency_header", "not a header name"},
		{example + "\ncredential_ref = \"sk-hunter2\"", "credential_ref", "not the secret itself"},
		{example + "\ncredential_header = \"X-Key\"", "credential_header", "no credential_ref"},
		{example + "\ncredential_field = \"key\"", "credential_field", "needs a credential_ref"},
		{example + "\nprivate_network = \"true\"", "private_network", "list of ranges"},
		{example + "\nprivate_network = [\"10.0.0.1\"]", "private_network", "10.0.0.1"},
		{example + "\noutcomes = { 503 = \"not_taken\" }", "outcomes.503", "always unknown"},
	} {
		_, _, problems := load(t, c[0], anyURL, columns)
		expectProblem(t, c[0], problems, c[1], c[2])
	}
}

func TestABadBindingNamesItsKey(t *testing.T) {
	request := func(rest string) string { return `request = { method = "POST", ` + rest + ` }` }
	for _, c := range [][3]string{
		{``, "request", "columns method and either path or url"},
		{`request = { path = "/" }`, "request.method", "needs a method"},
		{`request = { method = "G T", path = "/" }`, "request.method", "not a method"},
		{request(`query = {}`), "request.path", "exactly one"},
		{request(`path = "/", url = "https://api.example.com"`), "request.url", "exactly one"},
		{request(`path = "/$tenent"`), "request.path", `did you mean "tenant"`},
		{request(`path = "/${v?}"`), "request.path", "optional"},
		{request(`path = "/a/../b"`), "request.path", "another path"},
		{request(`path = "https://api.example.com/"`), "request.path", "give it as url"},
		{request(`url = "$v/items"`), "request.url", "one placeholder"},
		{request(`url = "https://other.test/$v"`), "request.url", "http.egress.denied"},
		{request(`url = "https://me:hunter2@api.example.com/"`), "request.url", "password"},
		{request(`path = "/", json = { a = { b = "$cents" } }`), "request.json.a.b", "template.field.unknown"},
		{request(`path = "/", json = { a = nan }`), "request.json.a", "finite"},
		{request(`path = "/", json = "$v"`), "request.json", "as body"},
		{request(`path = "/", json = {}, form = {}`), "request.form", "only one"},
		{request(`path = "/", form = { a.b = 1 }`), "request.form.a", "quote"},
		{request(`path = "/", body = "costs $5"`), "request.body", "$$"},
		{request(`path = "/", body = '{"a":1$v}'`), "request.body", "not JSON"},
		{request(`path = "/", body = '{"a":"\$v"}'`), "request.body", "not JSON"},
		{request(`path = "/", body = "--b $v", headers = { content-type = "multipart/mixed" }`), "request.body", "multipart"},
		{request(`path = "/", headers = { Authorization = "Bearer hunter2" }`), "request.headers.Authorization", "credential_ref"},
		{request(`path = "/", headers = { Content-Length = 5 }`), "request.headers.Content-Length", "cannot be set"},
		{request(`path = "/", headers = { A = "1", a = "2" }`), "request.headers.a", "twice"},
		{request(`path = "/", idempotency_key = "v"`), "request.idempotency_key", "same key"},
		{post + "\noutcomes = { 429 = \"not-taken\" }", "outcomes.429", `did you mean "not_taken"`},
		{post + "\noutcomes = { 200 = \"refused\" }", "outcomes.200", "300 to 499"},
	} {
		_, _, problems := load(t, example, c[0], columns)
		expectProblem(t, c[0], problems, c[1], c[2])
	}
	for resource, words := range map[string]string{
		`allowed_hosts = ["a.test"]`:               "no base_url",
		example + "\nallowed_hosts = [\"a.test\"]": "allowed_hosts",
	} {
		_, _, problems := load(t, resource, get, columns)
		expectProblem(t, resource, problems, "request.path", words)
	}
}
