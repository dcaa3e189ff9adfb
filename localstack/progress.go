package localstack

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hoist-data/hoist/shared/job"
)

// progressRecorder is the [job.Meter] for a job that is followed through its record.
type progressRecorder struct {
	writing           atomic.Bool
	total, done, rows atomic.Int64
}

func (p *progressRecorder) Begin(stage job.Stage, total int64) {
	p.writing.Store(stage == job.Writing)
	p.total.Store(total)
	p.done.Store(0)
}

func (p *progressRecorder) Advance(bytes int64) { p.done.Add(bytes) }
func (p *progressRecorder) Rows(read int64)     { p.rows.Store(read) }

func (p *progressRecorder) record(ctx context.Context, jobs job.Store, id string) {
	// Reading is about a third of a load's time.
	const readingShare, writingShare = 33, 66
	for tick := time.Tick(time.Second / 2); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		share := min(float64(p.done.Load())/float64(max(p.total.Load(), 1)), 1)
		percent := int(share * readingShare)
		if p.writing.Load() {
			percent = readingShare + int(share*writingShare)
		}
		// A missed update only makes the next one larger.
		_, _ = jobs.Update(context.WithoutCancel(ctx), id, func(j *job.Job) error {
			j.Percent, j.Read = max(j.Percent, percent), max(j.Read, p.rows.Load())
			return nil
		})
	}
}
