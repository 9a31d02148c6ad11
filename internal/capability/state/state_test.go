package state_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/capability/state"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	_ "github.com/tarski/tarski/internal/seededtest"
)

// shakyStore fails a Put, before or after it lands, when fault says so.
type shakyStore struct {
	values map[string][]byte
	fault  func() (lands, fails bool)
}

func (s *shakyStore) Get(_ context.Context, key string) ([]byte, error) { return s.values[key], nil }

func (s *shakyStore) Put(_ context.Context, key string, value []byte) error {
	lands, fails := s.fault()
	if lands || !fails {
		s.values[key] = value
	}
	if fails {
		return diag.New("store.unavailable", "the disk failed").WithClass(diag.Unavailable)
	}
	return nil
}

func steadyStore() *shakyStore {
	return &shakyStore{values: map[string][]byte{}, fault: func() (bool, bool) { return true, false }}
}

// attempt uses fresh tools each time, as after a restart. It returns the output, or else the code.
func attempt(store state.Store, tool, tenant, id, input string) string {
	for _, o := range state.Offers(store, nil) {
		if o.Name != tool {
			continue
		}
		request, err := o.Freeze(effect.Input{JSON: []byte(input)})
		if err != nil {
			return diag.Code(err)
		}
		result := o.Tool.Attempt(context.Background(), effect.Call{Effect: id, Tenant: tenant, Request: request})
		return result.Code + string(effect.ReturnedOutput(result))
	}
	return "no such tool"
}

func TestVersionsConflictsAndRepeats(t *testing.T) {
	store := steadyStore()
	for _, step := range [][5]string{
		{"state.load", "a", "", `{"key":"k"}`, `{"found":false,"version":0}`},
		{"state.save", "a", "e1", `{"key":"k","if_version":0,"value":9007199254740993}`, `{"version":1}`},
		{"state.load", "a", "", `{"key":"k"}`, `{"found":true,"version":1,"value":9007199254740993}`},
		{"state.load", "b", "", `{"key":"k"}`, `{"found":false,"version":0}`},
		{"state.save", "a", "e2", `{"key":"k","if_version":0,"value":2}`, "state.conflict"},
		{"state.save", "a", "e3", `{"key":"k","if_version":1,"value":null}`, `{"version":2}`},
		// Its receipt was lost, and another writer has moved on.
		{"state.save", "a", "e1", `{"key":"k","if_version":0,"value":9007199254740993}`, `{"version":1}`},
		{"state.load", "a", "", `{"key":"k"}`, `{"found":true,"version":2,"value":null}`},
		{"state.clear", "a", "e4", `{"key":"k"}`, `{"version":3}`},
		{"state.save", "a", "e5", `{"key":"k","if_version":2,"value":5}`, "state.conflict"},
		{"state.save", "a", "e6", `{"key":"k","if_version":0,"value":6}`, `{"version":4}`},
		{"state.clear", "a", "e4", `{"key":"k"}`, `{"version":3}`},
		{"state.load", "a", "", `{"key":"k"}`, `{"found":true,"version":4,"value":6}`},

		{"state.save", "a", "e7", `{"key":"k"}`, "tool.input.invalid"},
		{"state.save", "a", "e7", `{"key":"k","value":1,"version":1}`, "tool.input.invalid"},
		{"state.save", "a", "e7", `{"key":"k","value":1,"if_version":-1}`, "tool.input.invalid"},
		{"state.load", "a", "", `{"key":"a\u0000"}`, "state.key.invalid"},
		{"state.save", "a", "e7", `{"key":"k","value":"` + strings.Repeat("x", 1<<20) + `"}`, "state.value.too_large"},
	} {
		if got := attempt(store, step[0], step[1], step[2], step[3]); got != step[4] {
			t.Errorf("%s %s %.80s gave %s, want %s", step[0], step[2], step[3], got, step[4])
		}
	}
}

func TestEachWriteLandsOnceHoweverAttemptsAndFaultsFall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const writers = 5
		store, told := steadyStore(), map[int]string{}
		steady := store.fault
		save := func(writer int) {
			got := attempt(store, state.SaveName, "a", fmt.Sprint("e", writer), fmt.Sprintf(`{"key":"k","value":%d}`, writer))
			if got == "store.unavailable" {
				return
			}
			if first, again := told[writer]; again && first != got {
				t.Fatalf("writer %d was told %s, and then %s", writer, first, got)
			}
			told[writer] = got
		}
		store.fault = func() (bool, bool) { return rapid.Bool().Draw(t, "lands"), rapid.Bool().Draw(t, "fails") }
		for _, writer := range rapid.SliceOfN(rapid.IntRange(0, writers-1), 0, 30).Draw(t, "attempts") {
			save(writer)
		}
		store.fault = steady
		for writer := range writers {
			save(writer)
		}
		for writer, version := range told {
			want := fmt.Sprintf(`{"found":true,"version":%d,"value":%d}`, writers, writer)
			if version == fmt.Sprintf(`{"version":%d}`, writers) && attempt(store, state.LoadName, "a", "", `{"key":"k"}`) == want {
				return
			}
		}
		t.Fatalf("after %v the key has %s", told, attempt(store, state.LoadName, "a", "", `{"key":"k"}`))
	})
}
