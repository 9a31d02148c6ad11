package main

import (
	"bufio"
	"io"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

func load(rules string) (*check.Program, error) {
	file, errs := syntax.Parse(diag.Source{Name: "bench.dh", Text: rules})
	if len(errs) > 0 {
		return nil, errs[0]
	}
	program, errs := check.Check([]*syntax.File{file}, check.Host{})
	if len(errs) > 0 {
		return nil, errs[0]
	}
	return program, nil
}

// runTarski prints the result sorted, as `tarski facts` does. The peers print it in any order.
func runTarski(w workload, facts io.Reader, out *bufio.Writer) error {
	program, err := load(w.tarskiRules())
	if err != nil {
		return err
	}
	db := engine.Compile(program, nil).New()
	if err := readFacts(facts, func(relation []byte, a, b int64) {
		db.Insert(program.Relation(string(relation)), value.Row{value.Int(a), value.Int(b)})
	}); err != nil {
		return err
	}
	db.Settle()
	args := make([]int64, w.arity[w.result])
	for row := range db.Sorted(program.Relation(w.result), nil) {
		for i, v := range row {
			args[i] = v.Int()
		}
		if _, err := out.Write(appendFact(out.AvailableBuffer(), w.result, args)); err != nil {
			return err
		}
	}
	return nil
}
