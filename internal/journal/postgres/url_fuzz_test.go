package postgres_test

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/journal/postgres"
)

// No part of a password is shown, whatever it holds that should have been percent-encoded.
func FuzzURL(f *testing.F) {
	for _, middle := range []string{"", "@", "/", "?", "#", ":5432/", "%zz", "@h/", "?host=", ","} {
		f.Add(middle)
	}
	const part = "hunter2"
	f.Fuzz(func(t *testing.T, middle string) {
		for _, password := range []string{part + middle + part, middle + part} {
			url := "postgres://tarski:" + password + "@127.0.0.1:1/db"
			if shown := postgres.Redact(url); strings.Contains(shown, part) {
				t.Fatalf("%q is shown as %s", url, shown)
			}
		}
	})
}
