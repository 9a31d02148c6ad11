package sqlite

// Replacement returns the steps of Replace, for a test to stop between.
func (d Draft) Replacement(file, aside string) []func() error { return d.replacement(file, aside) }
