package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/rowfile"
)

// PartReader reads whole parts, one after another, and checks the size of each.
type PartReader struct {
	ctx   context.Context
	load  *Load
	queue <-chan Part

	// A driver may still be reading when its caller gives up and closes.
	mutex  sync.Mutex
	open   io.ReadCloser
	unread int64
	err    error
}

// Readers returns n readers that share out the load's parts. A single reader has them in order.
func (l *Load) Readers(ctx context.Context, n int) []*PartReader {
	queue := make(chan Part, len(l.Parts))
	for _, part := range l.Parts {
		queue <- part
	}
	close(queue)
	_, bytes := l.Size()
	job.MeterOf(ctx).Begin(job.Writing, bytes)
	readers := make([]*PartReader, n)
	for i := range readers {
		readers[i] = &PartReader{ctx: ctx, load: l, queue: queue}
	}
	return readers
}

func (r *PartReader) Read(p []byte) (n int, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for n == 0 && r.err == nil && len(p) > 0 {
		if r.open == nil {
			r.err = r.openNext()
			continue
		}
		n, err = r.open.Read(p)
		r.unread -= int64(n)
		switch {
		case err == nil:
			r.err = r.ctx.Err()
		case !errors.Is(err, io.EOF):
			r.err = fmt.Errorf("read a work file: %w", err)
		case r.unread != 0:
			r.err = rowfile.ErrDamaged
		default:
			r.err, r.open = r.open.Close(), nil
		}
	}
	job.MeterOf(r.ctx).Advance(int64(n))
	return n, r.err
}

func (r *PartReader) openNext() (err error) {
	part, ok := <-r.queue
	if !ok {
		return io.EOF
	}
	r.unread = part.Bytes
	r.open, err = r.load.Open(r.ctx, part)
	return err
}

// Err returns what went wrong in reading, which a driver may have reported in other words.
func (r *PartReader) Err() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Close ends the reading.
func (r *PartReader) Close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.open != nil {
		_ = r.open.Close() // It was only read.
	}
	r.open, r.err = nil, io.ErrClosedPipe
}
