// Package localstack runs Hoist on one machine, with its state in a folder.
package localstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/hoist-data/hoist/functions/finish"
	"github.com/hoist-data/hoist/functions/infer"
	"github.com/hoist-data/hoist/functions/intake"
	"github.com/hoist-data/hoist/functions/parse"
	"github.com/hoist-data/hoist/functions/settle"
	"github.com/hoist-data/hoist/functions/write"
	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/folder"
	"github.com/hoist-data/hoist/shared/httpfile"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/postgres"
	"github.com/hoist-data/hoist/shared/secret"
	"github.com/hoist-data/hoist/shared/sqlite"
	"github.com/hoist-data/hoist/shared/sqlitejobs"
	"github.com/hoist-data/hoist/shared/target"
	"github.com/hoist-data/hoist/shared/task"
	"github.com/hoist-data/hoist/statemachines"
)

// maxWorkers keeps memory bounded on a large machine, where the database is the limit anyway.
const maxWorkers = 8

// Stack is Hoist on this machine. Several processes can share one home.
type Stack struct {
	Env    *load.Env
	Runner *Runner
	// Load is the flow that jobs run.
	Load flow.Flow

	home    string
	jobs    *sqlitejobs.Store
	secrets folder.Store
}

// Open wires the steps to the state under home, which it creates if need be. Meanwhile it starts
// connecting to the targets that will be needed.
func Open(ctx context.Context, home string, expected ...string) (*Stack, error) {
	targets := target.NewPool(map[string]target.Opener{"postgres": postgres.Open, "postgresql": postgres.Open, "sqlite": sqlite.Open})
	for _, address := range expected {
		_, _ = targets.Get(address) // Run reports a bad address.
	}
	s, err := open(ctx, home, targets)
	if err != nil {
		targets.Close()
	}
	return s, err
}

func open(ctx context.Context, home string, targets *target.Pool) (*Stack, error) {
	home, err := filepath.Abs(home)
	if err == nil {
		err = os.MkdirAll(filepath.Join(home, "running"), 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("make the folder for Hoist's state, which HOIST_HOME can move: %w", err)
	}
	jobs, err := sqlitejobs.Open(ctx, filepath.Join(home, "jobs.db"))
	if err != nil {
		return nil, err
	}
	secrets := folder.Store{Root: filepath.Join(home, "secrets")}
	env := &load.Env{
		Jobs:    jobs,
		Secrets: secret.Files{Store: secrets},
		Work:    folder.Store{Root: filepath.Join(home, "work")},
		Rejects: folder.Store{Root: filepath.Join(home, "rejects"), Durable: true},
		Sources: map[string]func(string) filestore.Source{"": folder.NewSource, "http": httpfile.NewSource, "https": httpfile.NewSource},
		Targets: targets,
	}
	runner := &Runner{
		Steps: map[string]flow.StepFunc{
			intake.Name: intake.Handler{Env: env}.Handle,
			infer.Name:  infer.Handler{Env: env}.Handle,
			settle.Name: settle.Handler{Env: env}.Handle,
			write.Name:  write.Handler{Env: env}.Handle,
			finish.Name: finish.Handler{Env: env}.Handle,
		},
		Items:   map[string]flow.ItemFunc{parse.Name: parse.Handler{Env: env}.Handle},
		Workers: min(runtime.GOMAXPROCS(0), maxWorkers),
	}
	return &Stack{Env: env, Runner: runner, Load: statemachines.Load(), home: home, jobs: jobs, secrets: secrets}, nil
}

// Close closes the job store and every target.
func (s *Stack) Close() error {
	s.Env.Targets.Close()
	return s.jobs.Close()
}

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

// prepare makes the task's places safe to store, and the same from any working directory.
func (s *Stack) prepare(ctx context.Context, id string, t *task.Task) (err error) {
	if t.Action != task.Infer {
		if _, err := s.Env.Targets.Get(t.Target.Address); err != nil {
			return err
		}
	}
	if t.Target.Scheme() == "sqlite" {
		path, err := filepath.Abs(sqlite.Path(t.Target.Address))
		if err != nil {
			return err
		}
		t.Target.Address = "sqlite:" + path
	}
	if t.Target, err = secret.Hide(ctx, s.Env.Secrets, id+"/target", t.Target.Address); err != nil {
		return err
	}
	sources := make([]task.Place, len(t.Sources))
	for i, source := range t.Sources {
		if sources[i], err = secret.Hide(ctx, s.Env.Secrets, id+"/source-"+strconv.Itoa(i), source.Address); err != nil {
			return err
		}
	}
	t.Sources = sources
	return nil
}

func (s *Stack) spoolStdin(ctx context.Context, id string, t task.Task, stdin io.Reader) error {
	for _, source := range t.Sources {
		if source.Address != task.Stdin {
			continue
		}
		return filestore.Write(ctx, s.Env.Work, load.StdinKey(id), func(w io.Writer) error {
			// A read of standard input cannot be interrupted, so a cancelled job leaves it behind.
			copied := make(chan error, 1)
			go func() {
				_, err := io.Copy(w, stdin)
				copied <- err
			}()
			select {
			case err := <-copied:
				// Ctrl-C also ends the program that feeds the pipe, which must not pass for the end of its data.
				return errors.Join(err, ctx.Err())
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	return nil
}
