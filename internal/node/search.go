package node

import "github.com/tarski/tarski/internal/journal"

// MaxSearched is the most lineages that one page reads when no index narrows them down. Finished
// lineages only ever grow in number, and a filter that matches nothing would read them all.
const MaxSearched = 500

// search counts the lineages that a page has read.
type search struct {
	bounded bool
	read    int
	// last is the name of the latest.
	last string
}

func searchOf(among journal.Filter, limit int) *search {
	return &search{bounded: among == journal.All && limit > 0}
}

// over reports whether the page must end before a lineage.
func (s *search) over(name string) bool {
	if s.bounded && s.read == MaxSearched {
		return true
	}
	s.read, s.last = s.read+1, name
	return false
}
