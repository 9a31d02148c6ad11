package sqlite_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestALongLineageIsReadFromAmongOthersAndItsLinksAreChecked(t *testing.T) {
	const frames, heads, others = 40, 300, 199
	path := newPath(t)
	s, long := open(t, path), journal.Summary{Name: "long"}
	for i := range frames {
		frame := journal.Seal(long.Name, long.Tip, long.Tip.Head+heads, bytes.Repeat([]byte{byte(i)}, 1+i%3*200_000))
		writes := []journal.Write{{Lineage: long.Name, Prev: long.Tip, Frame: frame}}
		for other := range others {
			writes = append(writes, storetest.Next(journal.Summary{Name: fmt.Sprint(i, "-", other)}, nil, journal.Status{}))
		}
		must(t, s.Append(t.Context(), writes))
		long = writes[0].Summary()
	}
	read := func(s journal.Store, after uint64) (count int, _ error) {
		for _, err := range journal.ReadAfter(t.Context(), s, long, after) {
			if err != nil {
				return count, err
			}
			count++
		}
		return count, nil
	}
	for _, skipped := range []int{0, 1, 17, 39} {
		if count, err := read(s, uint64(skipped*heads)); err != nil || count != frames-skipped {
			t.Errorf("%d frames after the first %d: %v", count, skipped, err)
		}
	}
	must(t, s.Close())
	damaged := open(t, edit(t, path, fmt.Sprintf("UPDATE frames SET prev = 0 WHERE last_head = %d", 25*heads)))
	if _, err := read(damaged, 0); diag.Code(err) != "store.corrupt" {
		t.Errorf("with a broken link: %v", err)
	}
}
