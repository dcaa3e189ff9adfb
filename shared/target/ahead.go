package target

import (
	"bytes"
	"context"
	"io"
)

// fetch is a part on its way into memory.
type fetch struct {
	done    chan struct{}
	content bytes.Buffer
	err     error
}

// readAhead returns an opener for the parts, in order, that has the next few fetched meanwhile.
// One stream from an object store is slower than a database takes rows.
func (l *Load) readAhead(ctx context.Context) func(context.Context, Part) (io.ReadCloser, error) {
	var queue []*fetch
	waiting := l.Parts
	return func(context.Context, Part) (io.ReadCloser, error) {
		for ; len(queue) <= l.Ahead && len(waiting) > 0; waiting = waiting[1:] {
			queue = append(queue, l.start(ctx, waiting[0]))
		}
		next := queue[0]
		queue[0], queue = nil, queue[1:]
		<-next.done
		return io.NopCloser(&next.content), next.err
	}
}

func (l *Load) start(ctx context.Context, part Part) *fetch {
	f := &fetch{done: make(chan struct{})}
	go func() {
		defer close(f.done)
		r, err := l.Open(ctx, part)
		if f.err = err; err == nil {
			defer r.Close()
			f.content.Grow(int(part.Bytes) + bytes.MinRead)
			_, f.err = f.content.ReadFrom(r)
		}
	}()
	return f
}
