package localstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"time"

	"github.com/gofrs/flock"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/saved"
	"github.com/hoist-data/hoist/shared/task"
)

func sourceSecret(name string) string { return "tasks/" + name }

// withTasks keeps every other process from changing or starting a task meanwhile.
func (s *Stack) withTasks(do func() error) error {
	lock := flock.New(filepath.Join(s.home, "tasks.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// Tasks implements [api.Manager].
func (s *Stack) Tasks(ctx context.Context) ([]*saved.Task, error) { return s.tasks.List(ctx) }

// SaveTask implements [api.Manager]. Paths must be absolute. An edit keeps the task's history, unless it moves the drop folder.
func (s *Stack) SaveTask(ctx context.Context, name string, definition saved.Definition) (t *saved.Task, err error) {
	if err := cmp.Or(record.CheckName(name), definition.Validate()); err != nil {
		return nil, record.Invalid(err)
	}
	if _, err := s.connections.Get(ctx, definition.To); err != nil {
		return nil, record.Invalid(err)
	}
	err = s.withTasks(func() error {
		old, err := s.tasks.Get(ctx, name)
		if errors.Is(err, record.ErrNotFound) {
			old = &saved.Task{}
		} else if err != nil {
			return err
		}
		t = &saved.Task{Name: name, Definition: definition, ID: old.ID, Paused: old.Paused, NextRun: old.NextRun, LatestJob: old.LatestJob}
		t.Source, t.Webhook = task.Redact(t.Source), saved.HostOf(t.Webhook)
		if !reflect.DeepEqual(t.Schedule, old.Schedule) {
			t.Reschedule(time.Now())
		}
		if t.ID == "" || t.Drop != nil && (old.Drop == nil || !sameFolder(old.Drop.Folder, t.Drop.Folder)) {
			t.ID = job.NewID()
			if err := s.startDrop(ctx, t); err != nil {
				return err
			}
		}
		if err := errors.Join(s.lasting.Put(ctx, sourceSecret(name), definition.Source), s.lasting.Put(ctx, webhookSecret(name), definition.Webhook)); err != nil {
			return err
		}
		if err := s.tasks.Put(ctx, name, t); err != nil || t.ID == old.ID {
			return err
		}
		return s.forgetFiles(ctx, old)
	})
	return t, err
}

// RemoveTask implements [api.Manager]. A run that is under way goes on.
func (s *Stack) RemoveTask(ctx context.Context, name string) error {
	return s.withTasks(func() error {
		t, err := s.tasks.Get(ctx, name)
		if err == nil {
			err = s.tasks.Put(ctx, name, nil)
		}
		if err != nil {
			return err
		}
		return errors.Join(s.lasting.Delete(ctx, sourceSecret(name)), s.lasting.Delete(ctx, webhookSecret(name)), s.forgetFiles(ctx, t))
	})
}

// PauseTask implements [api.Manager]. Runs that fell due during a pause are not made up.
func (s *Stack) PauseTask(ctx context.Context, name string, paused bool) (*saved.Task, error) {
	return s.tasks.Update(ctx, name, func(t *saved.Task) error {
		if t.Paused && !paused {
			t.Reschedule(time.Now())
		}
		t.Paused = paused
		return nil
	})
}

// RunTask implements [api.Manager].
func (s *Stack) RunTask(ctx context.Context, name string) (j job.Job, err error) {
	err = s.withTasks(func() error {
		t, err := s.tasks.Get(ctx, name)
		switch {
		case err != nil:
			return err
		case t.Drop != nil:
			return &record.ConflictError{Reason: "a task with a drop folder runs when a file lands, while hoist serve is running"}
		}
		j, err = s.runSource(ctx, t, job.NewID())
		return err
	})
	return j, err
}

func (s *Stack) runSource(ctx context.Context, t *saved.Task, id string) (job.Job, error) {
	address, err := s.lasting.Get(ctx, sourceSecret(t.Name))
	if err != nil {
		return job.Job{}, err
	}
	return s.startRun(ctx, t, id, task.Place{Address: address, Guarded: t.Guarded})
}

// busy counts a job that was never stored as none.
func (s *Stack) busy(ctx context.Context, t *saved.Task) (bool, error) {
	latest, err := s.jobs.Get(ctx, t.LatestJob)
	if errors.Is(err, record.ErrNotFound) {
		return false, nil
	}
	return latest.Status == job.Processing, err
}

// checkIdle fails if the task has a job under way, other than the given one.
func (s *Stack) checkIdle(ctx context.Context, t *saved.Task, id string) error {
	busy, err := s.busy(ctx, t)
	if busy && t.LatestJob != id {
		return &record.ConflictError{Reason: fmt.Sprintf("task %s is running, or waits for a server, as job %[2]s; hoist jobs cancel %[2]s ends that", t.Name, t.LatestJob)}
	}
	return err
}

// startRun needs the tasks' lock. Repeating it with one id starts one job.
func (s *Stack) startRun(ctx context.Context, t *saved.Task, id string, source task.Place) (job.Job, error) {
	if err := s.checkIdle(ctx, t, id); err != nil {
		return job.Job{}, err
	}
	if _, err := s.tasks.Update(ctx, t.Name, func(t *saved.Task) error { t.LatestJob = id; return nil }); err != nil {
		return job.Job{}, err
	}
	load := t.Load(source)
	load.Name = t.Name
	return s.Start(ctx, id, load)
}

// retryTask goes by the task as it is now, so that mending the task mends the retry.
func (s *Stack) retryTask(ctx context.Context, failed job.Job) (j job.Job, err error) {
	err = s.withTasks(func() error {
		t, err := s.tasks.Get(ctx, failed.Task.Name)
		switch {
		case err != nil:
		case t.Drop != nil:
			j, err = s.retryDrop(ctx, t, failed)
		case failed.Task.Sources[0].Version != "":
			err = &record.ConflictError{Reason: "the task no longer has a drop folder"}
		default:
			j, err = s.runSource(ctx, t, retryID(failed.ID))
		}
		return err
	})
	return j, err
}

// runIfDue leaves a run due while the one before it goes on, so any number of missed runs make one.
func (s *Stack) runIfDue(ctx context.Context, t *saved.Task, now time.Time) error {
	if now.Before(t.NextRun) {
		return nil
	}
	_, err := s.runSource(ctx, t, record.DerivedID(t.ID, t.NextRun.Format(time.RFC3339)))
	if _, overlaps := errors.AsType[*record.ConflictError](err); overlaps {
		return nil
	}
	if err == nil {
		_, err = s.tasks.Update(ctx, t.Name, func(t *saved.Task) error { t.Reschedule(now); return nil })
	}
	return err
}
