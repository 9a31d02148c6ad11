package sqlite

// Format is the number of the last migration. A store that has had a later one is refused.
func Format() int {
	known, _ := migrations.ReadDir("migrations") // it is embedded
	return len(known)
}
