package storetest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/journal"
	_ "github.com/tarski/tarski/internal/seededtest" // the same cases in every run
)

// model is what a store should hold, kept in the plainest way.
type model struct {
	writes map[string][]journal.Write
	values map[string][]byte
}

func newModel() *model {
	return &model{writes: map[string][]journal.Write{}, values: map[string][]byte{}}
}

func (m *model) append(writes []journal.Write) {
	for _, w := range writes {
		m.writes[w.Lineage] = append(m.writes[w.Lineage], w)
	}
}

func (m *model) summary(name string) journal.Summary {
	if writes := m.writes[name]; writes != nil {
		return writes[len(writes)-1].Summary()
	}
	return journal.Summary{Name: name}
}

func (m *model) lineages(q journal.Query) (found []journal.Summary) {
	for _, name := range slices.Sorted(maps.Keys(m.writes)) {
		s := m.summary(name)
		selected := [...]bool{
			journal.All: true, journal.Active: s.Status.Active, journal.Open: s.Status.Open > 0,
			journal.Attention: s.Status.Attention, journal.Waking: s.Status.Wake != 0,
		}[q.Only]
		if selected && (name > q.After || q.Only == journal.Waking) && strings.HasPrefix(name, q.Prefix) {
			found = append(found, s)
		}
	}
	if q.Only == journal.Waking {
		slices.SortStableFunc(found, func(a, b journal.Summary) int { return cmp.Compare(a.Status.Wake, b.Status.Wake) })
	}
	if 0 < q.Limit && q.Limit < len(found) {
		return found[:q.Limit]
	}
	return found
}

// The alphabet has what LIKE, GLOB and collations treat specially, and the last code point.
var (
	alphabet  = rapid.SampledFrom([]rune("aA%_*é\U0010FFFF"))
	anyName   = rapid.StringOfN(alphabet, 1, 2, -1)
	anyPrefix = rapid.StringOfN(alphabet, 0, 2, -1)
	anyData   = rapid.SliceOfN(rapid.Byte(), 0, 20)
	anyStatus = rapid.Custom(func(t *rapid.T) journal.Status {
		return journal.Status{
			Wake:      rapid.Int64Range(-1, 3).Draw(t, "wake"),
			Open:      rapid.IntRange(0, 2).Draw(t, "open"),
			Active:    rapid.Bool().Draw(t, "active"),
			Attention: rapid.Bool().Draw(t, "attention"),
			Detached:  rapid.Bool().Draw(t, "detached"),
			Program:   anyPrefix.Draw(t, "program"),
			Time:      rapid.Int64().Draw(t, "time"),
		}
	})
)

func testModel(t *testing.T, b Backend) {
	rapid.Check(t, func(r *rapid.T) {
		s, m, ctx := b.start(t), newModel(), t.Context()
		defer func() { must(r, s.Close()) }()
		reopened := false
		r.Repeat(map[string]func(*rapid.T){
			"append": func(r *rapid.T) { m.stepAppend(r, s) },
			"reopen": func(r *rapid.T) {
				if reopened {
					r.Skip("once is enough, and it is slow")
				}
				s.reopen(r)
				reopened = true
			},
			"read": func(r *rapid.T) {
				for _, name := range slices.Sorted(maps.Keys(m.writes)) {
					holds(ctx, r, s, m.writes[name]...)
				}
			},
			"list": func(r *rapid.T) {
				q := journal.Query{
					After: anyPrefix.Draw(r, "after"), Prefix: anyPrefix.Draw(r, "prefix"), Limit: rapid.IntRange(0, 3).Draw(r, "limit"),
					Only: journal.Filter(rapid.Uint8Max(uint8(journal.Waking)).Draw(r, "only")),
				}
				got, err := s.Lineages(ctx, q)
				must(r, err)
				same(r, "lineages", got, m.lineages(q))
			},
			"put": func(r *rapid.T) {
				key, value := anyName.Draw(r, "key"), anyData.Draw(r, "value")
				must(r, s.Put(ctx, key, value))
				m.values[key] = value
			},
			"get": func(r *rapid.T) { m.stepGet(r, s) },
		})
	})
}

func (m *model) stepAppend(r *rapid.T, s journal.Store) {
	var writes []journal.Write
	var stale []string
	for _, name := range rapid.SliceOfNDistinct(anyName, 1, 5, rapid.ID).Draw(r, "names") {
		prev := m.summary(name).Tip
		if old := m.writes[name]; old != nil && rapid.IntRange(0, 9).Draw(r, "stale") == 9 {
			prev, stale = old[len(old)-1].Prev, append(stale, name)
		}
		frame := journal.Seal(name, prev, prev.Head+rapid.Uint64Range(1, 4).Draw(r, "records"), anyData.Draw(r, "data"))
		writes = append(writes, journal.Write{Lineage: name, Prev: prev, Frame: frame, Status: anyStatus.Draw(r, "status")})
	}
	err := s.Append(r.Context(), writes)
	if conflict, ok := errors.AsType[*journal.ConflictError](err); ok {
		same(r, "lineages in conflict", conflict.Lineages, stale)
		return
	}
	must(r, err)
	same(r, "stale writes taken", stale, nil)
	m.append(writes)
}

func (m *model) stepGet(r *rapid.T, s journal.Store) {
	key := anyName.Draw(r, "key")
	want, exists := m.values[key]
	got, err := s.Get(r.Context(), key)
	must(r, err)
	same(r, "value", got, want)
	same(r, "has a value", got != nil, exists)

	prefix := anyPrefix.Draw(r, "prefix")
	keys, err := s.Keys(r.Context(), prefix)
	must(r, err)
	same(r, "keys", keys, slices.DeleteFunc(slices.Sorted(maps.Keys(m.values)), func(k string) bool { return !strings.HasPrefix(k, prefix) }))
	first, err := s.FirstKey(r.Context(), prefix)
	must(r, err)
	same(r, "first key", first, append(keys, "")[0])
}
