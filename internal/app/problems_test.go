package app_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
)

var expectation = regexp.MustCompile(`(?:#|--)! (\S+) ?(.*)`)

// expectProblems requires exactly the problems that the files ask for, each on its own line, as
// `#! code words that it says`.
func expectProblems(t *testing.T, f app.Files) {
	t.Helper()
	_, err := app.Load(f)
	got, _ := errors.AsType[diag.List](err)
	for name, text := range f {
		for i, line := range strings.Split(string(text), "\n") {
			want := expectation.FindStringSubmatch(line)
			if want == nil {
				continue
			}
			at := slices.IndexFunc(got, func(e *diag.Error) bool {
				return e.Pos.File == name && e.Pos.Line == i+1 && e.Excerpt == line && e.Code == want[1] && strings.Contains(e.Message+" "+e.Hint, want[2])
			})
			if at < 0 {
				t.Errorf("%s:%d: missing %s %s", name, i+1, want[1], want[2])
				continue
			}
			got = slices.Delete(got, at, at+1)
		}
	}
	if len(got) > 0 {
		t.Errorf("unexpected:\n%v", got)
	}
}

func TestEveryProblemIsReportedAtItsLine(t *testing.T) {
	for _, dir := range []string{"keys", "policy", "bindings", "mappers", "gate", "schedules", "syntax", "models", "plugins", "webhooks"} {
		t.Run(dir, func(t *testing.T) { expectProblems(t, read(t, "testdata/bad/"+dir)) })
	}
}

func TestProblemsAreBounded(t *testing.T) {
	var manifest strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&manifest, "key%d = 1\n", i)
	}
	_, err := app.Load(files(manifest.String(), ""))
	if got, _ := errors.AsType[diag.List](err); len(got) != 201 || got[200].Code != "manifest.problems.too_many" {
		t.Errorf("%d problems", len(got))
	}
}

func TestPastedCredentialIsNotRepeated(t *testing.T) {
	for _, keys := range []string{"base_url = 'https://me:canary@a.example.com'", "base_url = 'https://a.example.com'\ncredential_ref = 'Bearer canary'"} {
		if _, err := app.Load(files("[resources.http.a]\n"+keys, "")); err == nil || strings.Contains(err.Error(), "canary") {
			t.Error(err)
		}
	}
}

func TestSecretPastedAsItsReferenceIsNotShown(t *testing.T) {
	for _, ref := range []string{`"whsec_hunter22"`, `["A", "hunter22!"]`, `"hunter22${tenant}"`} {
		_, err := app.Load(files("[webhooks.a]\nverify = 'stripe'\nkind = 'a'\nsecret_ref = "+ref, ""))
		if err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s: %v", ref, err)
		}
	}
}
