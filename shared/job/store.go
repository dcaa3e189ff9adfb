package job

import (
	"context"
)

// Store keeps jobs. It is safe for concurrent use, also between processes.
type Store interface {
	// Create stores a new job.
	Create(ctx context.Context, job Job) error
	// Get returns [record.ErrNotFound] for an unknown id.
	Get(ctx context.Context, id string) (Job, error)
	// Update applies change atomically and returns the job as stored. It may call change more than
	// once, and stores nothing if change fails. A job that has ended is returned as it is.
	Update(ctx context.Context, id string, change func(*Job) error) (Job, error)
	// List returns the newest jobs first, starting after the given one, if any.
	List(ctx context.Context, after string, limit int) ([]Job, error)
}
