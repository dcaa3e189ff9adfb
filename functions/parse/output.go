package parse

import (
	"bufio"
	"context"
	"encoding/json"
	"sync"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/target"
)

const (
	flushBytes = 256 << 10
	// partBytes lets even a file that is one chunk be written on several connections.
	partBytes = 13 << 20
)

var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, flushBytes+flushBytes/4)) }}

// output writes a chunk's work files. It keeps its first error, and then writes nothing.
type output struct {
	ctx  context.Context
	work filestore.Store
	job  string
	err  error

	// Row holds the encoded rows that are not yet written.
	cell.Row
	buffer *[]byte
	part   target.Part
	file   filestore.Writer
	parts  []target.Part

	rejectsKey  string
	rejectsFile filestore.Writer
	rejects     *bufio.Writer
}

func newOutput(ctx context.Context, work filestore.Store, job string) *output {
	buffer := buffers.Get().(*[]byte)
	return &output{ctx: ctx, work: work, job: job, buffer: buffer, Row: cell.Row{Bytes: *buffer}}
}

func (o *output) endRow() {
	if o.part.Rows++; len(o.Bytes) >= flushBytes {
		if o.flush(); o.part.Bytes >= partBytes {
			o.endPart()
		}
	}
}

func (o *output) flush() {
	if o.file == nil && o.err == nil && len(o.Bytes) > 0 {
		o.part.Key = load.WorkKey(o.job, "rows")
		o.file, o.err = o.work.Create(o.ctx, o.part.Key)
	}
	if o.file != nil && o.err == nil {
		_, o.err = o.file.Write(o.Bytes)
	}
	o.part.Bytes += int64(len(o.Bytes))
	o.Bytes = o.Bytes[:0]
}

func (o *output) endPart() {
	if o.file == nil || o.err != nil {
		return
	}
	if o.err = o.file.Commit(); o.err == nil {
		o.parts, o.part, o.file = append(o.parts, o.part), target.Part{}, nil
	}
}

func (o *output) addReject(reject load.Reject) {
	if o.rejects == nil && o.err == nil {
		o.rejectsKey = load.WorkKey(o.job, "rejects")
		o.rejectsFile, o.err = o.work.Create(o.ctx, o.rejectsKey)
		o.rejects = bufio.NewWriter(o.rejectsFile)
	}
	if o.err == nil {
		o.err = json.NewEncoder(o.rejects).Encode(reject)
	}
}

func (o *output) commit() (parts []target.Part, rejects string, err error) {
	o.flush()
	if o.endPart(); o.err == nil && o.rejects != nil {
		if o.err = o.rejects.Flush(); o.err == nil {
			o.err = o.rejectsFile.Commit()
		}
	}
	return o.parts, o.rejectsKey, o.err
}

// close discards what was not committed. Whatever it fails to remove goes with the job's folder.
func (o *output) close() {
	buffers.Put(o.buffer)
	for _, file := range []filestore.Writer{o.file, o.rejectsFile} {
		if file != nil {
			_ = file.Close()
		}
	}
}
