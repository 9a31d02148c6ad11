package app_test

import (
	"fmt"
	"strings"
	"testing"
)

// Stored history is mapped again, so these must go on working although each builds far more than a script may hold.
func TestAScriptMayBuildWhatItDrops(t *testing.T) {
	t.Parallel()
	const items = 7000
	ids := make([]string, items)
	for i := range ids {
		ids[i] = fmt.Sprintf(`"order-%05d"`, i)
	}
	order := observed(`{"shop":"acme","ids":[` + strings.Join(ids, ",") + `]}`)
	for body, want := range map[string]int{
		`for id in ids: v = v + "," + id if v else id`:                                     12*items - 1,
		`for id in ids: v = "%s,%s" % (v, id)`:                                             12 * items,
		`for id in ids: v = "{},{}".format(v, id)`:                                         12 * items,
		`v = ["%(shop)s/" % obs.payload + id for id in ids]`:                               items,
		`v = ["{shop}/{0}".format(id, **obs.payload) for id in ids]`:                       items,
		`while ids: v, ids = ids[0], ids[1:]`:                                              11,
		`v = [len(ids[i:]) for i in range(len(ids))]`:                                      items,
		"text = '\\n'.join(ids)\n  v = {i: text.split('\\n')[i] for i in range(700)}":      700,
		"v = set()\n  for id in ids[:2100]: v = v.union([id])":                             2100,
		"h = 0\n  for c in ''.join(ids[:400]).elem_ords(): h = h * 31 + c\n  v = [h % 97]": 1,
	} {
		script := scripted(t, "v, ids = '', obs.payload['ids']\n  "+body+"\n  return [row('r', s = '', n = len(v))]")
		if got := outcome(script, order); got != fmt.Sprintf(`r("", %d)`, want) {
			t.Errorf("%s: got %s", body, got)
		}
	}
}
