package load

import (
	"context"
	"fmt"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/target"
)

// Follow ends a job as the ledger's entry for it says.
func (e *Env) Follow(ctx context.Context, jobID string, receipt target.Receipt) (job.Job, error) {
	return e.Jobs.Update(ctx, jobID, func(j *job.Job) error {
		switch {
		case !receipt.Committed:
			j.Fail()
			return nil
		case receipt.Job == j.ID:
			j.Counts, j.Warnings = receipt.Counts, append(j.Warnings, receipt.Warnings...)
		default:
			j.Counts, j.Rejects, j.Created = job.Counts{Read: receipt.Counts.Read, Skipped: receipt.Counts.Read}, "", false
			j.Warnings = []string{fmt.Sprintf("nothing was written, as job %s has already loaded this table with the same --idempotency-key; the counts are of its rows", receipt.Job)}
		}
		j.Succeed()
		return nil
	})
}
