// Package diagtest ends a test at an error, or at the wrong one. Only tests import it.
package diagtest

import "github.com/tarski/tarski/internal/diag"

// T is what tests, benchmarks and property tests have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Must ends the test if there is an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Fails ends the test unless the error has the code.
func Fails(t T, err error, code string) {
	t.Helper()
	if diag.Code(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}
