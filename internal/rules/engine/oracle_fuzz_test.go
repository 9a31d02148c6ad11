package engine_test

import (
	"math/rand/v2"
	"testing"

	"github.com/tarski/tarski/internal/rules/rulestest"
)

// steered makes the generator's first choices from the fuzzer's bytes, and the rest from a seed.
type steered struct {
	choices []byte
	rest    rand.Source
}

func (s *steered) Uint64() uint64 {
	if len(s.choices) == 0 {
		return s.rest.Uint64()
	}
	choice := s.choices[0]
	s.choices = s.choices[1:]
	return rand.NewPCG(uint64(choice), 0).Uint64()
}

func FuzzTheEngineAgreesWithTheNaiveEvaluator(f *testing.F) {
	f.Add(uint64(1), []byte("some choices"))
	f.Fuzz(func(t *testing.T, seed uint64, choices []byte) {
		random := rand.New(&steered{choices, rand.NewPCG(seed, 0)})
		text := rulestest.Generate(random, rulestest.Full).Text(random)
		s, state := newSubject(t, text), rulestest.State{Inputs: rulestest.Facts{}}
		for _, e := range rulestest.History(random, s.program, rulestest.Full, 30) {
			state.Apply(e)
			if s.apply(e); random.IntN(6) == 0 {
				s.settle(t)
				s.mustAgree(t, text, rulestest.Evaluate(s.program, state))
			}
		}
	})
}
