// Package secrettest is the conformance suite for [secret.Store].
package secrettest

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/hoist-data/hoist/shared/secret"
)

// Run takes an empty store.
func Run(t *testing.T, store secret.Store) {
	for range 2 { // A name can be used again.
		for _, value := range []string{"first", "pässword\n"} {
			err := errors.Join(store.Put(t.Context(), "tasks/a", value), store.Put(t.Context(), "tasks/ab", "neighbour"))
			if got, getErr := store.Get(t.Context(), "tasks/a"); got != value || err != nil {
				t.Errorf("Put = %v; Get = %q, %v", err, got, getErr)
			}
		}
		if err := errors.Join(store.Delete(t.Context(), "tasks/a"), store.Delete(t.Context(), "tasks/never")); err != nil {
			t.Error(err)
		}
		if _, err := store.Get(t.Context(), "tasks/a"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after Delete, Get = %v", err)
		}
		if got, err := store.Get(t.Context(), "tasks/ab"); got != "neighbour" {
			t.Errorf("the neighbour is %q, %v", got, err)
		}
	}
}
