// Package seededtest is imported to have property tests try the same cases in every run. With
// -rapid.seed=0 they try new ones.
package seededtest

import (
	"flag"

	_ "pgregory.net/rapid" // it declares the flag
)

func init() {
	if err := flag.Set("rapid.seed", "9696400645886747319"); err != nil {
		panic(err)
	}
}
