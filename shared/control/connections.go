package control

import (
	"context"
	"fmt"

	"github.com/hoist-data/hoist/shared/connection"
	"github.com/hoist-data/hoist/shared/record"
)

// Connections lists them in name order.
func (p *Plane) Connections(ctx context.Context) ([]*connection.Connection, error) {
	return p.Book().List(ctx)
}

// SaveConnection adds or replaces one.
func (p *Plane) SaveConnection(ctx context.Context, name string, settings connection.Settings) (_ *connection.Connection, err error) {
	if settings.URL, err = p.Runtime.CheckTarget(settings.URL); err != nil {
		return nil, record.Invalid(err)
	}
	return p.Book().Save(ctx, name, settings)
}

// RemoveConnection refuses one that is in use.
func (p *Plane) RemoveConnection(ctx context.Context, name string) error {
	tasks, err := p.Tasks(ctx)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		if t.To == name {
			return record.Conflict("task %s uses connection %s", t.Name, name)
		}
	}
	// Without its connection, a job that waits would lose its limits.
	id, err := p.Runtime.JobUsing(ctx, name)
	if err != nil {
		return fmt.Errorf("list the jobs that have not ended: %w", err)
	}
	if id != "" {
		return record.Conflict("job %s uses connection %s; wait for it, or cancel it", id, name)
	}
	return p.Book().Remove(ctx, name)
}
