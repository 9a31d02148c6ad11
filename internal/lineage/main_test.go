package lineage_test

import (
	flags "flag"
	"testing"
)

// Property tests try the same cases in every run. With -rapid.seed=0 they try new ones.
func TestMain(m *testing.M) {
	if err := flags.Set("rapid.seed", "9696400645886747319"); err != nil {
		panic(err)
	}
	m.Run()
}
