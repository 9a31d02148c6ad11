package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/rulestest"
	"github.com/tarski/tarski/internal/value"
)

// subject is a DB under test, with a copy of its facts that is kept up only from its changes.
type subject struct {
	program *check.Program
	plan    *engine.Plan
	db      *engine.DB
	mirror  map[string]bool
	// faults is kept up only from FaultChanges.
	faults []string
}

func subjectOf(p *check.Program, plan *engine.Plan) *subject {
	return &subject{program: p, plan: plan, db: plan.New(), mirror: map[string]bool{}}
}

func newSubject(t testing.TB, text string) *subject {
	t.Helper()
	p := rulestest.Load(t, text)
	return subjectOf(p, engine.Compile(p, p.Relations))
}

// unwatched is a subject that reports no changes, for tests of many rows.
func unwatched(t testing.TB, text string) *subject {
	t.Helper()
	p := rulestest.Load(t, text)
	return subjectOf(p, engine.Compile(p, nil))
}

func (s *subject) apply(e rulestest.Event) bool { return e.ApplyTo(s.db, s.program) }

func (s *subject) settle(t testing.TB) {
	t.Helper()
	for _, c := range s.db.Settle() {
		fact := c.Row.Fact(c.Relation.Name)
		if s.mirror[fact] == c.Added {
			t.Fatalf("%s is reported as changed to what it was: %v", fact, c.Added)
		}
		if s.mirror[fact] = true; !c.Added {
			delete(s.mirror, fact)
		}
	}
	raised, ended := s.db.FaultChanges()
	count := len(s.faults) - len(ended) + len(raised)
	s.faults = slices.DeleteFunc(s.faults, func(key string) bool { return slices.Contains(ended, key) })
	for _, f := range raised {
		s.faults = append(s.faults, f.Key)
	}
	if slices.Sort(s.faults); len(s.faults) != count || !slices.Equal(s.faults, s.faultKeys()) {
		t.Fatalf("%v were raised and %q ended, which makes %q and not %q", raised, ended, s.faults, s.faultKeys())
	}
}

func (s *subject) sorted(rel *check.Relation, after value.Row) (rows []value.Row) {
	for row := range s.db.Sorted(rel, after) {
		rows = append(rows, slices.Clone(row))
	}
	return rows
}

func (s *subject) faultKeys() (keys []string) {
	for _, f := range s.db.Faults() {
		keys = append(keys, f.Key)
	}
	return keys
}

func row(values ...any) value.Row {
	r := value.Row{}
	for _, v := range values {
		switch v := v.(type) {
		case string:
			r = append(r, value.Text(v))
		case int:
			r = append(r, value.Int(int64(v)))
		case float64:
			r = append(r, value.Float(v))
		}
	}
	return r
}

func (s *subject) insert(relation string, values ...any) {
	s.db.Insert(s.program.Relation(relation), row(values...))
}

func (s *subject) delete(relation string, values ...any) {
	s.db.Delete(s.program.Relation(relation), row(values...))
}

// expect settles, and requires a relation's rows, spelled without its name.
func (s *subject) expect(t *testing.T, relation, want string) {
	t.Helper()
	s.settle(t)
	var got []string
	for _, r := range s.sorted(s.program.Relation(relation), nil) {
		got = append(got, r.Fact(""))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("%s has %v, want %s", relation, got, want)
	}
}

func (s *subject) expectFaults(t *testing.T, want ...string) {
	t.Helper()
	if s.settle(t); !slices.Equal(s.faultKeys(), want) {
		t.Fatalf("faults are %q, want %q", s.faultKeys(), want)
	}
}

func (s *subject) expectNext(t *testing.T, want int64) {
	t.Helper()
	s.settle(t)
	if next, ok := s.db.NextTime(); ok != (want != never) || ok && next != want {
		t.Fatalf("next time is %d %v, want %d", next, ok, want)
	}
}

const never = -1
