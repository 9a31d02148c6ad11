package app_test

import (
	"strings"
	"testing"
)

func TestAScriptIsStoppedBeforeItBuildsTooMuch(t *testing.T) {
	for _, body := range []string{
		`"x" * n`, `n * [0]`, `(0,) * (n * n)`, "s = [b'x']\n  s[0] *= n", `list(range(n))`, `max(range(n))`, `print(*range(n))`,
		`("x" * 99999).replace("x", "y" * 99999)`, `("x" * 99999).join([""] * 99999)`, `"".join(["x" * 99999] * 99999)`,
		"for i in range(n): n = n * n", "for i in range(n): n = n << 500", `int("9" * 99999)`,
		"s = [0]\n  for i in range(60): s = [s, s]\n  str(s)",
		"s = 'x' * 3000000\n  [s + 'y' for i in range(n)]", "s, d = 'x' * 3000000, {}\n  for i in range(n): d[i] = [row('r', s = s + 'y')]",
		"for i in range(14): n = n * n\n  [n + i for i in range(99999)]",
		`("{0}" * 99999).format("x" * 99999)`, `"%(a)s" * 99999 % {"a": "x" * 99999}`,
	} {
		if got := outcome(scripted(t, "n = obs.payload\n  "+body), observed("1000000000")); got != "mapper.script.memory" {
			t.Errorf("%s: got %q", body, got)
		}
	}
}

func TestEveryWayToCopyIsCounted(t *testing.T) {
	// The first two lines use up nearly all that a script may hold, with little memory.
	const start = "all(range(16700000))\n  ballast = ['x' * 100000] * 3000\n" +
		"  s, l, d = 'a b\\n' * 5000, [0] * 5000, dict(enumerate(range(500)))\n  e, f, t = set(d), str, tuple(l)\n  for i in range(1000): "
	if got := outcome(scripted(t, start+"v = (s[1:], l[0], str(s))"), observed("1")); got != "" {
		t.Errorf("with no copy: got %q", got)
	}
	for _, copying := range []string{
		`l[:]`, `s[::-1]`, `s + "x"`, `l + [1]`, `d | {}`, `e - e`, `str(l)`, `f(l)`, `repr(s)`, `"%s." % s`, `"%(a)s" % {"a": s}`, `"{}.".format(s)`,
		`json.encode(l)`, `json.decode('"' + "{" * 99 + '"')`, `max([l], key = str)`, `list(l)`, `sorted(l)`, `zip(l, l)`, `dict(d)`, `d.items()`, `e.union([])`,
		`s.upper()`, `getattr(s, "upper")()`, `s.split()`, `s.splitlines()`, `s.replace("a", "b")`, `list(s.codepoints())`, `(lambda *a: a)(*l)`, `print(l)`,
		`0; s += "x"`, `t[1:]`, `0; t += (1,)`,
	} {
		if got := outcome(scripted(t, start+"v = "+copying), observed("1")); got != "mapper.script.memory" {
			t.Errorf("%s: got %q", copying, got)
		}
	}
}

func TestWhatIsHeldOutOfSightIsNotGivenBack(t *testing.T) {
	// The ballast counts as 300 MB, and takes little memory. The ranges use up the rest, and force a count.
	const ballast, twice = "['x' * 100000] * 3000", "\n  all(range(16000000))\n  all(range(16000000))"
	if got := outcome(scripted(t, "lambda: "+ballast+twice), observed("1")); got != "" {
		t.Errorf("with nothing held: got %q", got)
	}
	for _, holding := range []string{
		"kept = (lambda l: lambda: l)(BALLAST)", "kept = lambda l = BALLAST: 0", "l = BALLAST\n  lambda: l",
		"kept = (BALLAST).index", "kept = (BALLAST).append", "kept = [('x' * 100000).elems()] * 3000",
	} {
		if got := outcome(scripted(t, strings.Replace(holding, "BALLAST", ballast, 1)+twice), observed("1")); got != "mapper.script.memory" {
			t.Errorf("%s: got %q", holding, got)
		}
	}
}

func TestAPartOfAStringCountsAsAllOfIt(t *testing.T) {
	// The ballast leaves 5 MB below the most that a script may hold and go on. The ranges force a count.
	const start, count = "ballast = ['x' * 100000] * 2300\n  s, kept = '\\\\na ' * 25000, []\n  all(range(16000000))\n  ", "\n  all(range(2000000))"
	for keeping, want := range map[string]string{
		"whole = s + 'x'\n  kept = [whole[i] for i in range(100)]":     "",
		"for i in range(100): part = (s + 'x')[:1]":                    "",
		"kept = [(s + 'x')[:1] for i in range(100)]":                   "mapper.script.memory",
		"for i in range(100): kept.append(s.upper()[0])":               "mapper.script.memory",
		"for i in range(100): kept += s[::-1].split(' ', 2)[1:2]":      "mapper.script.memory",
		`kept = [json.decode('["%s"]' % s)[0][0] for i in range(100)]`: "mapper.script.memory",
	} {
		if got := outcome(scripted(t, start+keeping+count), observed("1")); got != want {
			t.Errorf("%s: got %q, want %q", keeping, got, want)
		}
	}
}

func TestCountingWhatAScriptBuildsChangesNoResult(t *testing.T) {
	for body, want := range map[string]string{
		"a = [1]\n  b = a\n  a += [2]\n  a.extend((3,))\n  v = b":                              "[1, 2, 3]",
		`v = (2 * 3 + 1.5, 2 * "ab" + "c" * -1, [0] * 2 + [1], (1 << 70) * (1 << 70) >> 139)`:  `(7.5, \"abab\", [0, 0, 1], 2)`,
		`v = "-".join(["a", "b"]).replace("-", "++", 1)`:                                       "a++b",
		`v = ([1, 2, 3][::-2], "abc"[1:], range(9)[2:4], 7 % 4, "%d%s" % (1, "a"), 5 - 1 | 8)`: `([3, 1], \"bc\", range(2, 4), 3, \"1a\", 12)`,
		"v = ([1], (1,), 'a')\n  a, b, c = v\n  a += (2,); b += (2,); c += 'b'\n  v += (b, c)": `([1, 2], (1,), \"a\", (1, 2), \"ab\")`,
		"v = [1]\n  v.append(v)": "[1, [...]]",
		"d = {}\n  for i in range(9000): d[0] = d.get(0, []) + [i]\n  v = len(d[0])": "9000",
		"for v in range(1 << 60): break":                                             "0",
		`v = (5 in range(1 << 60), list(range(1, 3)))`:                               "(True, [1, 2])",
		"def join(x): return x + x\n  v = join(2)":                                   "4",
		"v = 0\n  for i in range(80000): v += i * 1":                                 "3199960000", // within the steps only if counting takes none
		"s = ''\n  for i in range(30000): s = str(i % 10) + s\n  v = len(s)":         "30000",
	} {
		if got := outcome(scripted(t, body+"\n  return [row('r', s = str(v), n = 1)]"), observed("1")); got != `r("`+want+`", 1)` {
			t.Errorf("%s: got %s", body, got)
		}
	}
	if _, err := scripted(t, "return 1 + obs.kind").Map(observed("1")); err == nil || !strings.Contains(err.Error(), "m.star:3:12: unknown binary op: int + string") {
		t.Error(err)
	}
}
