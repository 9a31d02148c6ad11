package credential_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/capability/credential"
)

func ref(t testing.TB, text string) credential.Ref {
	t.Helper()
	r, err := credential.ParseRef(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAMalformedReferenceIsRefused(t *testing.T) {
	for _, text := range []string{"file:", "${tenant}", "$KEY", "KEY_${user}", "K_${tenant}_${tenant}", "env:KEY", "sk-live 1"} {
		if _, err := credential.ParseRef(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestATenantReachesOnlyItsOwnVariable(t *testing.T) {
	var refs []credential.Ref
	for text := range strings.FieldsSeq("KEY_${tenant} KEY_${tenant}_ADMIN KEY_MASTER ${tenant}_TOKEN") {
		refs = append(refs, ref(t, text))
	}
	source := credential.NewSource(refs, "", func(name string) string { return name })
	for _, c := range [][3]string{
		{"KEY_${tenant}", "acme-eu", "KEY_acme-eu"},
		{"KEY_${tenant}", "acme_eu", "KEY_acme_eu"},
		{"KEY_${tenant}_ADMIN", "acme", "KEY_acme_ADMIN"},
		{"KEY_MASTER", "../any", "KEY_MASTER"},
		{"${tenant}_TOKEN", "acme", "acme_TOKEN"},
		{"KEY_${tenant}", "acme_ADMIN", ""},
		{"KEY_${tenant}", "MASTER", ""},
		{"KEY_${tenant}", "", ""},
		{"KEY_${tenant}", "a=b", ""},
		{"${tenant}_TOKEN", "TARSKI", ""},
	} {
		var got string
		if secret, err := source.Resolve(ref(t, c[0]), c[1]); err == nil {
			got = secret.Header("x-key")
		}
		if got != c[2] {
			t.Errorf("%s for %q reached %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestAFileIsReadAsEditorsSaveItAndOnlyInItsFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "secrets", "folder"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"outside": "hunter2", "secrets/plain": "hunter2", "secrets/saved": "\ufeffhunter2\r\n\r\n",
		"secrets/wide": "\xff\xfeh\x00u\x00n\x00t\x00e\x00r\x002\x00", "secrets/blank": " \n",
		"secrets/lines": "hunter2\nhunter2", "secrets/huge": strings.Repeat("hunter2", 1<<14),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := ref(t, "file:secrets/${tenant}")
	source := credential.NewSource([]credential.Ref{r}, dir, nil)
	for _, tenant := range []string{"plain", "saved", "wide"} {
		secret, err := source.Resolve(r, tenant)
		if err != nil || secret.Header("x-key") != "hunter2" {
			t.Fatalf("%s: %v", tenant, err)
		}
		if shown := fmt.Sprintf("%v %+v %#v %s", secret, secret, secret, secret.Stamp()); strings.Contains(shown, "hunter2") {
			t.Errorf("formatted as %s", shown)
		}
	}
	for _, tenant := range []string{"../outside", "folder/../plain", `..\outside`, "..", "plain.", "plain\x00", "absent", "blank", "lines", "huge", "folder"} {
		if _, err := source.Resolve(r, tenant); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", tenant, err)
		}
	}
}
