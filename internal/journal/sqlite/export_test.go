package sqlite

import "context"

// Exec runs a statement on the connection that writes.
func (s *Store) Exec(statement string) error { return s.writer.exec(statement) }

// Replace makes the writer run one statement in place of another.
func (s *Store) Replace(statement, with string) (err error) {
	s.writer.statements[statement], err = s.writer.conn.PrepareContext(context.Background(), with)
	return err
}

// Pragma returns a setting of the connection that writes.
func (s *Store) Pragma(name string) (value string, err error) {
	err = s.writer.conn.QueryRowContext(context.Background(), "PRAGMA "+name).Scan(&value)
	return value, err
}

// DuringCommit runs fn while a transaction that has deleted everything is open, then rolls it back.
func (s *Store) DuringCommit(fn func()) error {
	return s.write(context.Background(), func() error {
		if err := s.Exec("BEGIN IMMEDIATE; DELETE FROM frames; DELETE FROM lineages; DELETE FROM entries"); err != nil {
			return err
		}
		fn()
		return s.Exec("ROLLBACK")
	})
}
