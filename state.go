package tarski

import (
	"context"

	"github.com/tarski/tarski/internal/capability/state"
)

// State is a handle on one durable value, which all the lineages of a tenant share. Its key has at
// most 512 bytes, and its value at most 1 MiB of JSON.
type State[T any] struct{ Key string }

// Stored is a value as it was read.
type Stored[T any] struct {
	Value T    `json:"value"`
	Found bool `json:"found"`
	// Version counts the key's saves and clears.
	Version uint64 `json:"version"`
}

// StateConflict is the typed failure of a write that named another version than the key's.
type StateConflict = state.Conflict

type stateInput struct {
	Key       string  `json:"key"`
	IfVersion *uint64 `json:"if_version,omitempty"`
	Value     any     `json:"value,omitempty"`
}

// Load reads the value as a step. On replay it gives what was read then, whatever is stored now.
func (s State[T]) Load(f *Flow, step string) (Stored[T], error) {
	return ToolNamed[stateInput, Stored[T]](state.LoadName).Execute(f, step, stateInput{Key: s.Key})
}

// Peek reads the value of a lineage's tenant on the ambient seam.
func (s State[T]) Peek(ctx context.Context, rt *Runtime, lineage string) (Stored[T], error) {
	return ToolNamed[stateInput, Stored[T]](state.LoadName).InvokeTransientIn(ctx, rt, lineage, stateInput{Key: s.Key})
}

// Save sets the value as a step, and returns the new version.
func (s State[T]) Save(f *Flow, step string, v T) (uint64, error) {
	return writeState(f, step, state.SaveName, stateInput{Key: s.Key, Value: &v})
}

// SaveIf is Save if the key is at that version, and otherwise fails with a [*StateConflict].
// Version 0 stands for having no value.
func (s State[T]) SaveIf(f *Flow, step string, version uint64, v T) (uint64, error) {
	return writeState(f, step, state.SaveName, stateInput{Key: s.Key, IfVersion: &version, Value: &v})
}

// Clear removes the value as a step, and returns the new version.
func (s State[T]) Clear(f *Flow, step string) (uint64, error) {
	return writeState(f, step, state.ClearName, stateInput{Key: s.Key})
}

// ClearIf is to Clear what SaveIf is to Save.
func (s State[T]) ClearIf(f *Flow, step string, version uint64) (uint64, error) {
	return writeState(f, step, state.ClearName, stateInput{Key: s.Key, IfVersion: &version})
}

func writeState(f *Flow, step, tool string, in stateInput) (uint64, error) {
	written, err := ToolNamed[stateInput, Stored[struct{}]](tool).Execute(f, step, in)
	return written.Version, err
}
