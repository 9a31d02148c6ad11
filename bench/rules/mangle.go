package main

import (
	"bufio"
	"io"
	"strings"

	"codeberg.org/TauCeti/mangle-go/analysis"
	"codeberg.org/TauCeti/mangle-go/ast"
	"codeberg.org/TauCeti/mangle-go/engine"
	"codeberg.org/TauCeti/mangle-go/factstore"
	"codeberg.org/TauCeti/mangle-go/parse"
)

// runMangle uses the store that indexes every column, without which these joins are scans.
func runMangle(w workload, facts io.Reader, out *bufio.Writer) error {
	store := factstore.NewMultiIndexedArrayInMemoryStore()
	if err := readFacts(facts, func(relation []byte, a, b int64) {
		store.Add(ast.NewAtom(string(relation), ast.Number(a), ast.Number(b)))
	}); err != nil {
		return err
	}
	inputs := map[ast.PredicateSym]ast.Decl{}
	for _, predicate := range store.ListPredicates() {
		inputs[predicate] = ast.NewSyntheticDeclFromSym(predicate)
	}
	unit, err := parse.Unit(strings.NewReader(w.mangleRules()))
	if err != nil {
		return err
	}
	program, err := analysis.AnalyzeOneUnit(unit, inputs)
	if err != nil {
		return err
	}
	if err := engine.EvalProgram(program, store); err != nil {
		return err
	}
	args := make([]int64, w.arity[w.result])
	return store.GetFacts(ast.NewQuery(ast.PredicateSym{Symbol: w.result, Arity: len(args)}), func(fact ast.Atom) error {
		for i, arg := range fact.Args {
			args[i] = arg.(ast.Constant).NumValue
		}
		_, err := out.Write(appendFact(out.AvailableBuffer(), w.result, args))
		return err
	})
}
