package cli_test

import "testing"

func TestTheVersionFlagAndCommandAgree(t *testing.T) {
	s := newShop(t)
	wantText(t, s.want(t, 0, "", "--version"), s.want(t, 0, "", "version"), "tarski devel\n", "store format  frame ")
	wantText(t, s.want(t, 0, "", "--version", "--json"), `{"version":"devel","go":"go1.`, `"store_format":{"frame":`)
}
