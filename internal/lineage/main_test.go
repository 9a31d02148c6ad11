package lineage_test

import (
	"flag"
	"testing"
)

// Property tests try the same cases in every run. With -rapid.seed=0 they try new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "9696400645886747319"); err != nil {
		panic(err)
	}
	m.Run()
}
