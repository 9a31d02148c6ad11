package sqlite

// WALLimit is the size that an overgrown WAL is cut back to.
const WALLimit = walLimit

// CheckWAL does what follows every walCheckEvery commits.
func (s *Store) CheckWAL() {
	s.writer.commits = 2*walCheckEvery - 1
	s.writer.restrainWAL()
}
