package sqlitestate

import (
	"errors"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/task"
)

func open(t *testing.T, path string, ids ...string) *Store {
	t.Helper()
	store, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	for _, id := range ids {
		if err := store.Create(t.Context(), job.New(id, task.Task{})); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestUpdatesFromSeveralProcessesAreNotLost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.db")
	first := open(t, path, "a")
	var writers sync.WaitGroup
	for range 4 {
		store := open(t, path)
		writers.Go(func() {
			for range 10 {
				if _, err := store.Update(t.Context(), "a", func(j *job.Job) error { j.Read++; return nil }); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if j, err := first.Get(t.Context(), "a"); err != nil || j.Read != 40 {
		t.Errorf("Get = %d rows, %v", j.Read, err)
	}
}

func TestAnEndedJobNeverChanges(t *testing.T) {
	store := open(t, filepath.Join(t.TempDir(), "jobs.db"), "a")
	for _, status := range []job.Status{job.Success, job.Fail} {
		if j, err := store.Update(t.Context(), "a", func(j *job.Job) error { j.Status = status; return nil }); err != nil || j.Status != job.Success {
			t.Errorf("Update = %s, %v", j.Status, err)
		}
	}
}

func TestListAndGet(t *testing.T) {
	store := open(t, filepath.Join(t.TempDir(), "jobs.db"), "b", "c", "a")
	if jobs, err := store.List(t.Context(), "", 2); err != nil || len(jobs) != 2 || jobs[0].ID != "a" || jobs[1].ID != "c" {
		t.Errorf("List = %+v, %v", jobs, err)
	}
	if jobs, err := store.List(t.Context(), "c", 2); err != nil || len(jobs) != 1 || jobs[0].ID != "b" {
		t.Errorf("the next page is %+v, %v", jobs, err)
	}
	if _, err := store.Get(t.Context(), "d"); !errors.Is(err, record.ErrNotFound) {
		t.Errorf("Get = %v", err)
	}
	if err := store.Create(t.Context(), job.Job{Version: job.FormatVersion + 1, Result: job.Result{ID: "new"}}); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Get(t.Context(), "new"); err == nil {
		t.Error("a record of a newer format was read, and an update would have dropped its fields")
	}
}
