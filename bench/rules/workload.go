package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// workload is one program over ints, which every engine gets in its own spelling, and its facts.
type workload struct {
	name, title string
	// arity has the number of columns of each relation, and result names the one that is printed.
	arity  map[string]int
	result string
	// rules is in gringo's spelling, with the conditions in an order that suits an engine that keeps it.
	rules []string
	// facts makes them, scaled down by shrink.
	facts func(random *rand.Rand, shrink int, add func(relation string, a, b int))
}

var workloads = []workload{{
	name: "closure", title: "Closure of 1,000 nodes and 3,000 edges",
	arity: map[string]int{"edge": 2, "path": 2}, result: "path",
	rules: []string{"path(X,Y) :- edge(X,Y).", "path(X,Z) :- path(X,Y), edge(Y,Z)."},
	facts: func(random *rand.Rand, shrink int, add func(string, int, int)) {
		nodes := 1000 / shrink
		for range 3 * nodes {
			add("edge", random.IntN(nodes), random.IntN(nodes))
		}
	},
}, {
	name: "join", title: "Three-way join with negation, 300,000 facts",
	arity: map[string]int{"placed": 2, "paid": 2, "lives": 2, "refunded": 2, "revenue": 3}, result: "revenue",
	rules: []string{"revenue(O,R,A) :- placed(O,C), paid(O,A), lives(C,R), not refunded(O,A)."},
	facts: func(random *rand.Rand, shrink int, add func(string, int, int)) {
		orders, customers := 120_000/shrink, 48_000/shrink
		for customer := range customers {
			add("lives", customer, random.IntN(50))
		}
		for order := range orders {
			cents := random.IntN(10_000)
			add("placed", order, random.IntN(customers))
			if add("paid", order, cents); order%10 == 0 {
				add("refunded", order, cents)
			}
		}
	},
}, {
	name: "points-to", title: "Andersen's points-to analysis of 100,000 variables",
	arity: map[string]int{"address": 2, "assign": 2, "load": 2, "store": 2, "points": 2}, result: "points",
	rules: []string{
		"points(V,O) :- address(V,O).",
		"points(V,O) :- points(W,O), assign(V,W).",
		"points(V,O) :- load(V,W), points(W,P), points(P,O).",
		"points(P,O) :- store(V,W), points(V,P), points(W,O).",
	},
	facts: func(random *rand.Rand, shrink int, add func(string, int, int)) {
		// As in a real program, a variable meets only those of its own module.
		const module = 100
		for first := 0; first < 100_000/shrink; first += module {
			for _, kind := range []struct {
				relation string
				count    int
			}{{"address", 35}, {"assign", 70}, {"load", 15}, {"store", 15}} {
				for range kind.count {
					add(kind.relation, first+random.IntN(module), first+random.IntN(module))
				}
			}
		}
	},
}, {
	name: "same-generation", title: "Same generation in a tree of 3,000 nodes",
	arity: map[string]int{"parent": 2, "same": 2}, result: "same",
	rules: []string{"same(X,Y) :- parent(X,P), parent(Y,P), X != Y.", "same(X,Y) :- same(A,B), parent(X,A), parent(Y,B)."},
	facts: func(random *rand.Rand, shrink int, add func(string, int, int)) {
		for node := 1; node < 3000/shrink; node++ {
			add("parent", node, random.IntN(node))
		}
	},
}}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func (w workload) gringoRules() string { return strings.Join(w.rules, "\n") + "\n" }

func (w workload) mangleRules() string { return strings.ReplaceAll(w.gringoRules(), "not ", "!") }

func (w workload) tarskiRules() string {
	var b strings.Builder
	for name, arity := range w.arity {
		fmt.Fprintf(&b, "relation %s(%s)\n", name, strings.Join([]string{"a: int", "b: int", "c: int"}[:arity], ", "))
	}
	return b.String() + regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(strings.ToLower(w.gringoRules()), "rule $1")
}

// writeFacts writes the file that every engine reads, with lines such as edge(1,2).
func (w workload) writeFacts(path string, shrink int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	w.facts(seeded(), shrink, func(relation string, a, b int) { fmt.Fprintf(out, "%s(%d,%d).\n", relation, a, b) })
	return errors.Join(out.Flush(), f.Close())
}

// readFacts reads such a file for the engines that are libraries. It spares Mangle its slow parser.
func readFacts(in io.Reader, add func(relation []byte, a, b int64)) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		relation, args, _ := bytes.Cut(bytes.TrimSuffix(lines.Bytes(), []byte(").")), []byte("("))
		first, second, _ := bytes.Cut(args, []byte(","))
		a, errA := strconv.Atoi(string(first))
		b, errB := strconv.Atoi(string(second))
		if errA != nil || errB != nil {
			return fmt.Errorf("%q is not a fact of two ints", lines.Text())
		}
		add(relation, int64(a), int64(b))
	}
	return lines.Err()
}

// appendFact spells a fact as gringo does.
func appendFact(b []byte, relation string, args []int64) []byte {
	b = append(b, relation...)
	for i, arg := range args {
		b = strconv.AppendInt(append(b, "(,"[min(i, 1)]), arg, 10)
	}
	return append(b, ").\n"...)
}
