package node

import "github.com/tarski/tarski/internal/journal"

// MaxSearched is the most lineages that one page reads when no index narrows them down. Finished
// lineages only ever grow in number, and a filter that matches nothing would read them all.
const MaxSearched = 500

// search counts the lineages that a page has read.
type search struct {
	// most is 0 for no bound.
	most, read int
	// last is the name of the latest.
	last string
}

// searchOf takes the caller's own bound, unless that is 0.
func searchOf(among journal.Filter, limit, within int) *search {
	if within == 0 && among == journal.All && limit > 0 {
		within = MaxSearched
	}
	return &search{most: within}
}

// over reports whether the page must end before a lineage.
func (s *search) over(name string) bool {
	if s.most > 0 && s.read == s.most {
		return true
	}
	s.read, s.last = s.read+1, name
	return false
}
