package localstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/secret"
	"github.com/hoist-data/hoist/shared/task"
)

// Run runs a validated task to its end; cancelling ctx cancels the job. The task's addresses may
// hold credentials, which are set aside before anything is stored. An error means that the job
// could not be started or ended, not that it failed.
func (s *Stack) Run(ctx context.Context, t task.Task, stdin io.Reader) (job.Job, error) {
	id := job.NewID()
	lock, err := s.hold(id)
	if err != nil {
		return job.Job{}, err
	}
	defer lock.Close()
	if err = s.prepare(ctx, id, &t); err == nil {
		err = s.jobs.Create(ctx, job.New(id, t))
	}
	if err != nil {
		return job.Job{}, errors.Join(err, s.release(ctx, id, lock))
	}
	if err = s.spoolStdin(ctx, id, t, stdin); err == nil {
		err = s.Runner.Run(ctx, s.Load, flow.State{Job: id})
	} else {
		err = s.Runner.Fail(ctx, s.Load, id, fmt.Errorf("read standard input: %w", err))
	}
	j, getErr := s.jobs.Get(context.WithoutCancel(ctx), id)
	if err != nil || getErr != nil {
		return j, errors.Join(err, getErr)
	}
	return j, s.release(ctx, id, lock)
}

// prepare makes the task's places safe to store. The job gets its own copy of a connection's URL,
// so an edit of that cannot send it to another ledger.
func (s *Stack) prepare(ctx context.Context, id string, t *task.Task) (err error) {
	if t.Target.Connection != "" {
		if t.Target.Address, err = s.connections.Address(ctx, t.Target.Connection); err != nil {
			return err
		}
	}
	if t.Action != task.Infer {
		if t.Target.Address, err = s.checkTarget(t.Target.Address); err != nil {
			return err
		}
	}
	if t.Target, err = secret.Hide(ctx, s.Env.Secrets, id+"/target", t.Target); err != nil {
		return err
	}
	sources := make([]task.Place, len(t.Sources))
	for i, source := range t.Sources {
		if sources[i], err = secret.Hide(ctx, s.Env.Secrets, id+"/source-"+strconv.Itoa(i), source); err != nil {
			return err
		}
	}
	t.Sources = sources
	return nil
}

func (s *Stack) spoolStdin(ctx context.Context, id string, t task.Task, stdin io.Reader) error {
	if !slices.ContainsFunc(t.Sources, func(source task.Place) bool { return source.Address == task.Stdin }) {
		return nil
	}
	return filestore.Spool(ctx, s.Env.Work, load.StdinKey(id), stdin)
}
