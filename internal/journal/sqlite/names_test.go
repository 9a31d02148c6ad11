package sqlite_test

import (
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

var flips = flag.Int("flips", 80, "how many times to damage a store that is too large for the check at opening")

// fate is what looking a name up should give.
type fate struct {
	journal.Summary
	deleted bool
}

// largeStore has more lineages, and more tombstones, than opening checks. They come in no order, and some are written again.
func largeStore(t *testing.T, random *rand.Rand) (path string, want map[string]fate) {
	const each, batch = 10_200, 1700
	path, want = newPath(t), map[string]fate{}
	s := open(t, path)
	var live []string
	for numbers := range slices.Chunk(random.Perm(each), batch) {
		var writes []journal.Write
		var deletions []journal.Deletion
		for _, i := range random.Perm(len(live))[:len(live)/10] {
			writes = append(writes, storetest.Next(want[live[i]].Summary, nil, journal.Status{}))
		}
		for _, i := range numbers {
			name, gone := fmt.Sprintf("name%05d", 3*i), fmt.Sprintf("name%05d", 3*i+1)
			writes = append(writes, storetest.Next(journal.Summary{Name: name}, nil, journal.Status{Active: i%20 == 0}))
			deletions = append(deletions, journal.Deletion{Tombstone: journal.Tombstone{Lineage: gone, Actor: "admin"}})
			live, want[gone] = append(live, name), fate{deleted: true}
		}
		must(t, s.Append(t.Context(), writes))
		must(t, s.Delete(t.Context(), deletions))
		for _, w := range writes {
			want[w.Lineage] = fate{Summary: w.Summary()}
		}
	}
	for i := range each {
		unused := fmt.Sprintf("name%05d", 3*i+2)
		want[unused] = fate{Summary: journal.Summary{Name: unused}}
	}
	must(t, s.Close())
	return path, want
}

// misread asks a damaged store about some names, and returns the first wrong answer and every report.
func misread(t *testing.T, path string, names []string, want map[string]fate) (wrong, reports string) {
	s, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	if diag.Code(err) == "store.corrupt" {
		return "", err.Error()
	} else if err != nil {
		return err.Error(), ""
	}
	defer func() { must(t, s.Close()) }()
	var refused string
	for _, name := range names {
		switch got, err := s.Lineage(t.Context(), name); {
		case diag.Code(err) == "store.corrupt":
			refused, reports = name, reports+err.Error()
		case want[name].deleted && !journal.IsDeleted(err), !want[name].deleted && (err != nil || got != want[name].Summary):
			return fmt.Sprintf("%s is at head %d with error %v, want %+v", name, got.Tip.Head, err, want[name]), reports
		}
	}
	if refused != "" {
		again := storetest.Next(journal.Summary{Name: refused}, nil, journal.Status{})
		if err := s.Append(t.Context(), []journal.Write{again}); diag.Code(err) != "store.corrupt" {
			wrong = fmt.Sprintf("beginning %s again: %v", refused, err)
		}
	}
	return wrong, reports
}

func TestNoFlippedBitOrCutMakesANameInALargeStoreNew(t *testing.T) {
	const pageSize, indexInterior, indexLeaf = 8192, 2, 10
	random := rand.New(rand.NewPCG(1, 2))
	path, want := largeStore(t, random)
	good, all := readFile(t, path), slices.Sorted(maps.Keys(want))
	pages := map[byte][]int{}
	for page := pageSize; page < len(good); page += pageSize {
		pages[good[page]] = append(pages[good[page]], page)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	put := func(at int, bytes ...byte) {
		_, err := file.WriteAt(bytes, int64(at))
		must(t, err)
	}

	named, reported, lost := regexp.MustCompile(`name\d{5}`), 0, 0
	for trial := range *flips {
		// Most flips go where no checksum of a row reaches: a page's header, and its pointers to rows and to other pages.
		kind := pages[[]byte{indexInterior, indexLeaf}[random.IntN(2)]]
		page := kind[random.IntN(len(kind))]
		rows := int(binary.BigEndian.Uint16(good[page+3:]))
		pointer := page + 12 + 2*random.IntN(max(rows-2, 1))
		at := []int{
			page + 4, page + random.IntN(12), pointer + random.IntN(2), page + int(binary.BigEndian.Uint16(good[pointer:])) + 3,
			page + random.IntN(pageSize), pageSize + random.IntN(len(good)-pageSize),
		}[trial%6]
		page = at - at%pageSize
		names := slices.DeleteFunc(named.FindAllString(string(good[page:page+pageSize]), -1), func(name string) bool { return want[name] == fate{} })
		for range 100 {
			names = append(names, all[random.IntN(len(all))])
		}

		bit, end := byte(1)<<random.IntN(8), at+1
		if trial%30 == 29 {
			bit, end = 0, len(good)
			must(t, file.Truncate(int64(at)))
		} else {
			put(at, good[at]^bit)
		}
		wrong, reports := misread(t, path, names, want)
		if wrong != "" {
			t.Errorf("page %d, byte %d, bit %#x: %s", page/pageSize+1, at-page, bit, wrong)
		}
		if put(at, good[at:end]...); reports != "" {
			reported++
		}
		if strings.Contains(reports, "has lost") {
			lost++
		}
	}
	if t.Logf("of %d, %d were reported, %d as lost names", *flips, reported, lost); lost < *flips/10 {
		t.Error("too few lost a name: the test misses the pages")
	}
}

const (
	// unmigrate leaves a store as the release before the table of names wrote it.
	unmigrate = "DROP TABLE names; DROP TABLE name_blocks; ALTER TABLE indexed DROP COLUMN names_sum; DELETE FROM schema_versions WHERE version_id = 3;"
	loseMain  = "DELETE FROM lineages WHERE name = 'main';"
)

// buried returns the sample with the tombstone "gone".
func buried(t *testing.T) string {
	path := sample(t)
	s := open(t, path)
	must(t, s.Delete(t.Context(), []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "gone", Actor: "admin"}}}))
	must(t, s.Close())
	return path
}

func TestANameIsNewOnlyIfItNeverWasUsed(t *testing.T) {
	const corrupt, deleted = "store.corrupt", journal.CodeDeleted
	for statements, want := range map[string]struct {
		main, gone, unused string
		sound              bool
	}{
		unmigrate:            {"", deleted, "", true},
		unmigrate + loseMain: {corrupt, deleted, "", false},
		unmigrate + "UPDATE tombstones SET name = 'gond'":              {"", corrupt, corrupt, false},
		loseMain + "DELETE FROM frames WHERE lineage = 'main'":         {corrupt, deleted, "", true},
		"DELETE FROM tombstones":                                       {"", corrupt, "", true},
		"DELETE FROM names WHERE id = 1":                               {"", deleted, "", false},
		"UPDATE names SET hashes = zeroblob(length(hashes))":           {"", deleted, "", false},
		"UPDATE indexed SET names_sum = names_sum + 1":                 {"", deleted, "", false},
		loseMain + "DELETE FROM names":                                 {corrupt, deleted, "", false},
		"DELETE FROM names; UPDATE tombstones SET actor = 'the admin'": {"", corrupt, corrupt, false},
	} {
		path := edit(t, buried(t), statements)
		for range 2 { // the first opening may migrate it
			s := open(t, path)
			for name, code := range map[string]string{"main": want.main, "gone": want.gone, "unused": want.unused} {
				at, err := s.Lineage(t.Context(), name)
				if (err == nil) != (code == "") || err != nil && diag.Code(err) != code || err == nil && (at.Tip.Head > 0) != (name == "main") {
					t.Errorf("after %s: %s is at head %d with error %v, want %q", statements, name, at.Tip.Head, err, code)
				}
			}
			if err := journal.Sound(t.Context(), s); (err == nil) != want.sound {
				t.Errorf("after %s: the check gives %v", statements, err)
			}
			must(t, s.Close())
		}
	}
}

func TestExcisingMendsTheTableOfNames(t *testing.T) {
	path := edit(t, buried(t), "DELETE FROM names WHERE id = 1")
	s := open(t, path)
	must(t, s.Excise(t.Context(), nil))
	must(t, journal.Sound(t.Context(), s))
	must(t, s.Close())
	holdsSample(t, open(t, path))
}

func TestANameIsKnownAfterADeletionThatFailsAfterLanding(t *testing.T) {
	s := open(t, sample(t))
	must(t, s.Replace("COMMIT", "COMMIT; SELECT abs(-9223372036854775808)"))
	if s.Delete(t.Context(), []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "gone", Actor: "admin"}}}) == nil {
		t.Fatal("the commit did not fail")
	}
	must(t, s.Replace("COMMIT", "COMMIT"))
	if _, err := s.Lineage(t.Context(), "gone"); !journal.IsDeleted(err) {
		t.Errorf("got %v, want the tombstone that landed", err)
	}
	must(t, journal.Sound(t.Context(), s))
}

// Names leave memory only when their bucket has a block of them, so these are chosen to share one.
func TestNamesThatHaveLeftMemoryAreStillKnown(t *testing.T) {
	var names []string
	var digits [20]byte
	for i := 0; len(names) < 300; i++ {
		if sum := sha256.Sum256(strconv.AppendInt(digits[:0], int64(i), 10)); sum[0] == 0 && sum[1] < 16 {
			names = append(names, strconv.Itoa(i))
		}
	}
	used, path := names[:280], newPath(t)
	s := open(t, path)
	for some := range slices.Chunk(used, 70) {
		var deletions []journal.Deletion
		for _, name := range some {
			deletions = append(deletions, journal.Deletion{Tombstone: journal.Tombstone{Lineage: name, Actor: "admin"}})
		}
		must(t, s.Delete(t.Context(), deletions))
	}
	const twin = "twin1262028" // it has the bucket and the print of "325289"
	knows := func(s *sqlite.Store, after, code string) {
		for i, name := range append(names, twin) {
			if _, err := s.Lineage(t.Context(), name); (err != nil) != (i < len(used)) || err != nil && diag.Code(err) != code {
				t.Fatalf("after %s: name %d gives %v", after, i, err)
			}
		}
	}
	knows(s, "writing", journal.CodeDeleted)
	must(t, s.Close())
	good := readFile(t, path)
	for statement, code := range map[string]string{
		"SELECT 1":                             journal.CodeDeleted,
		unmigrate:                              journal.CodeDeleted,
		"DELETE FROM names WHERE id = 2":       journal.CodeDeleted,
		"DELETE FROM name_blocks WHERE id = 0": journal.CodeDeleted,
		"DELETE FROM name_blocks WHERE id > 0": journal.CodeDeleted,
		"UPDATE name_blocks SET id = id + 64":  journal.CodeDeleted,
		"DELETE FROM tombstones":               "store.corrupt",
		"UPDATE name_blocks SET hashes = zeroblob(512); DELETE FROM tombstones": "store.corrupt",
	} {
		s := open(t, edit(t, writeFile(t, good), statement))
		knows(s, statement, code)
		must(t, s.Delete(t.Context(), []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "another", Actor: "admin"}}}))
		knows(s, statement+", and a write", code)
	}
}

func TestDeletingADamagedTombstoneMakesItAnew(t *testing.T) {
	s := open(t, edit(t, buried(t), "UPDATE tombstones SET actor = 'admim'"))
	must(t, s.DeleteDamaged(t.Context(), journal.Deletion{Tombstone: journal.Tombstone{Lineage: "gone", Actor: "admin"}}))
	if _, err := s.Lineage(t.Context(), "gone"); !journal.IsDeleted(err) {
		t.Errorf("got %v, want a tombstone", err)
	}
}
