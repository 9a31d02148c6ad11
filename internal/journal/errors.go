package journal

import (
	"github.com/tarski/tarski/internal/diag"
)

// ConflictError says that an Append wrote nothing, because some lineages were not where it expected.
type ConflictError struct {
	// Lineages names them all, in the order of the writes.
	Lineages []string
}

func (e *ConflictError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error as users see it.
func (e *ConflictError) Unwrap() error {
	return diag.New("store.conflict", "another write came first to %q", e.Lineages).WithClass(diag.Conflict)
}

// Corrupt returns the error for stored bytes that were read and are wrong. Trying again will not help.
func Corrupt(format string, args ...any) *diag.Error {
	return diag.New("store.corrupt", format, args...).WithClass(diag.Failed).
		WithHint("keep a copy of the store as it is, then restore it from a backup")
}

// Unavailable returns the error for a store that could not be read or written, and may be later.
func Unavailable(format string, args ...any) *diag.Error {
	return diag.New("store.unavailable", format, args...).WithClass(diag.Unavailable)
}

// Full returns the error for a store with no room left.
func Full(format string, args ...any) *diag.Error {
	return diag.New("store.full", format, args...).WithClass(diag.Unavailable).
		WithHint("free some space on the store's disk; nothing acknowledged has been lost")
}

// NewerSchema returns the error for a store that a later version has migrated.
func NewerSchema(version, known int) *diag.Error {
	return diag.New("store.schema.newer", "the store has schema version %d, and this tarski knows up to %d", version, known).
		WithHint("upgrade tarski; the store was left as it is")
}

// Closed returns the error for a call after Close.
func Closed() *diag.Error { return Unavailable("the store is closed") }

func invalid(format string, args ...any) error {
	return diag.New("store.write.invalid", format, args...).WithClass(diag.Failed)
}
