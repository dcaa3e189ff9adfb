package formats

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/load"
)

// randomAccess is an [io.ReaderAt] over a store that only streams. A format reads a few parts of a
// file, each from its start to its end, so the streams are kept to go on from where they stopped.
type randomAccess struct {
	ctx  context.Context
	env  *load.Env
	file *load.File

	mutex     sync.Mutex
	idle      []*stream
	unmetered int64
	// err is the store's own, which a format would take for damage.
	err error
}

type stream struct {
	*bufio.Reader
	io.Closer
	offset int64
}

func (f *File) randomAccess(ctx context.Context, weight int64) *randomAccess {
	return &randomAccess{ctx: ctx, env: f.Env, file: f.File, unmetered: weight}
}

func (r *randomAccess) take(offset int64) (*stream, error) {
	const worthSkipping = 64 << 10
	r.mutex.Lock()
	at := slices.IndexFunc(r.idle, func(s *stream) bool { return s.offset <= offset && offset-s.offset <= worthSkipping })
	if at < 0 {
		r.mutex.Unlock()
		opened, err := r.env.OpenBytes(r.ctx, r.file, offset)
		return &stream{Reader: bufio.NewReaderSize(opened, 32<<10), Closer: opened, offset: offset}, err
	}
	s := r.idle[at]
	r.idle = slices.Delete(r.idle, at, at+1)
	r.mutex.Unlock()
	return s, nil
}

func (r *randomAccess) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset >= r.file.Size {
		return 0, io.EOF
	}
	s, err := r.take(offset)
	opened := err == nil
	if opened {
		if _, err = s.Discard(int(offset - s.offset)); err == nil {
			n, err = io.ReadFull(s, p[:min(int64(len(p)), r.file.Size-offset)])
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.err = cmp.Or(r.err, err, r.ctx.Err()); opened {
		const mostIdle = 32
		if s.offset, r.idle = offset+int64(n), append(r.idle, s); len(r.idle) > mostIdle {
			r.err, r.idle = cmp.Or(r.idle[0].Close(), r.err), r.idle[1:]
		}
	}
	job.MeterOf(r.ctx).Advance(min(int64(n), r.unmetered))
	if r.unmetered -= min(int64(n), r.unmetered); r.err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, r.err
}

// Close says whether the file could be read, and stayed the same.
func (r *randomAccess) Close() (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, s := range r.idle {
		err = cmp.Or(err, s.Close())
	}
	r.idle = nil
	return cmp.Or(err, r.err)
}
