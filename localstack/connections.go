package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hoist-data/hoist/shared/connection"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/postgres"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqlite"
	"github.com/hoist-data/hoist/shared/task"
)

// checkTarget returns a target's address in a form that is the same from any working directory.
func (s *Stack) checkTarget(address string) (string, error) {
	if (task.Place{Address: address}).Scheme() == "sqlite" && sqlite.Path(address) != "" {
		path, err := filepath.Abs(sqlite.Path(address))
		if err != nil {
			return "", err
		}
		address = "sqlite:" + path
	}
	_, err := s.Env.Targets.Get(address)
	return address, record.Invalid(err)
}

// Confine implements [api.Service].
func (*Stack) Confine(address string) (string, error) {
	if scheme := (task.Place{Address: address}).Scheme(); scheme != "postgres" && scheme != "postgresql" {
		return "", errors.New("through the API, a target is a saved connection or a PostgreSQL URL; save a SQLite file with hoist connections add on the server")
	}
	return postgres.Confine(address)
}

// Connections implements [api.Manager].
func (s *Stack) Connections(ctx context.Context) ([]*connection.Connection, error) {
	return s.connections.List(ctx)
}

// SaveConnection implements [api.Manager].
func (s *Stack) SaveConnection(ctx context.Context, name string, settings connection.Settings) (_ *connection.Connection, err error) {
	if settings.URL, err = s.checkTarget(settings.URL); err != nil {
		return nil, err
	}
	return s.connections.Save(ctx, name, settings)
}

// RemoveConnection implements [api.Manager].
func (s *Stack) RemoveConnection(ctx context.Context, name string) error {
	tasks, err := s.tasks.List(ctx)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		if t.To == name {
			return &record.ConflictError{Reason: fmt.Sprintf("task %s uses connection %s", t.Name, name)}
		}
	}
	running, err := os.ReadDir(runningFolder(s.home))
	if err != nil {
		return err
	}
	for _, entry := range running {
		// Without its connection, a job that waits would lose its limits.
		if j, _ := s.jobs.Get(ctx, entry.Name()); j.Status == job.Processing && j.Task.Target.Connection == name {
			return &record.ConflictError{Reason: fmt.Sprintf("job %s uses connection %s; wait for it, or cancel it", j.ID, name)}
		}
	}
	return s.connections.Remove(ctx, name)
}

// TestConnection implements [api.Manager].
func (s *Stack) TestConnection(ctx context.Context, name string) (problem string, err error) {
	database, err := s.database(ctx, name)
	if err != nil {
		return "", err
	}
	found, err := database.Inspect(ctx, schema.TableName{Table: schema.OwnPrefix + job.NewID()})
	if err == nil {
		err = database.CheckLedger(ctx, job.Claim{Schema: found.Name.Schema})
	}
	if err != nil {
		problem = err.Error()
	}
	return problem, nil
}
