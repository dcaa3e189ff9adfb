package sqlitestate

import (
	"path/filepath"
	"testing"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/job/jobtest"
	"github.com/hoist-data/hoist/shared/record/recordtest"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	store, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestJobs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.db")
	jobtest.Run(t, func() job.Store { return open(t, path) })
}

func TestRecords(t *testing.T) { recordtest.Run(t, open(t, filepath.Join(t.TempDir(), "jobs.db"))) }
