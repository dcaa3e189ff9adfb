package load

import (
	"fmt"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/target"
)

// Follow brings a job in line with the ledger's entry for a load that was committed.
func Follow(j *job.Job, receipt target.Receipt) {
	if j.Done {
		return
	}
	j.Done, j.Counts, j.Warnings = true, receipt.Counts, append(j.Warnings, receipt.Warnings...)
	if receipt.Job != j.ID {
		j.Counts, j.Rejects = job.Counts{Read: receipt.Counts.Read, Skipped: receipt.Counts.Read}, ""
		j.Created = false
		j.Warnings = []string{fmt.Sprintf("nothing was written, as job %s has already loaded this table with the same --idempotency-key", receipt.Job)}
	}
}
