// Package finish is the step that ends a job, whether it succeeded, failed, was cancelled or was abandoned.
package finish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/load"
)

// Name is the function's name in a flow.
const Name = "finish"

// Handler is the step.
type Handler struct{ *load.Env }

// Handle gives the job the status that its target's ledger shows, and removes its work files.
// While the ledger is out of reach, the job stays PROCESSING.
func (h Handler) Handle(ctx context.Context, state flow.State) (flow.State, error) {
	j, err := h.Jobs.Get(ctx, state.Job)
	if err == nil && !j.Done {
		j, err = h.stop(ctx, state)
	}
	// A stopping job needs no work file, so they go even if it cannot end yet.
	if j.Done || j.Stopping {
		err = errors.Join(err, h.Work.DeleteAll(ctx, state.Job))
	}
	if err != nil {
		return state, err
	}
	if !j.Done {
		if err := h.Rejects.DeleteAll(ctx, state.Job); err != nil {
			return state, err
		}
	}
	_, err = h.Jobs.Update(ctx, state.Job, func(j *job.Job) error {
		j.Finished = time.Now().UTC()
		if j.Done {
			j.Status, j.Percent, j.Error, j.Cancelled = job.Success, 100, nil, false
		} else {
			j.Status, j.Rejects, j.Created = job.Fail, "", false
		}
		return nil
	})
	return flow.State{Job: state.Job, Items: []flow.Item{}}, err
}

// stop keeps any step that is still running from publishing, unless one already has.
func (h Handler) stop(ctx context.Context, state flow.State) (job.Job, error) {
	j, err := h.Jobs.Update(ctx, state.Job, func(j *job.Job) error {
		if !j.Stopping && state.Failure != nil {
			j.Error, j.Cancelled = &state.Failure.Message, state.Failure.Cancelled
		}
		j.Stopping = true
		return nil
	})
	if err != nil || j.Done || j.Claim == nil || j.Status != job.Processing {
		return j, err
	}
	database, err := h.Target(ctx, j.Task.Target)
	if err != nil {
		return j, err
	}
	receipt, err := database.Abort(ctx, *j.Claim)
	if err != nil {
		return j, fmt.Errorf("ask the target whether the job wrote: %w", err)
	}
	if !receipt.Committed {
		return j, nil
	}
	return h.Jobs.Update(ctx, state.Job, func(j *job.Job) error {
		load.Follow(j, receipt)
		return nil
	})
}
