package app_test

import "testing"

func TestModelOutputOutsideProposalsAndBadModelBindingsDoNotLoad(t *testing.T) {
	expectProblems(t, read(t, "testdata/bad/models"))
}
