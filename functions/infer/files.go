package infer

import (
	"cmp"
	"context"
	"io"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/hoist-data/hoist/shared/csv"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/mapping"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/task"
)

// description is the outcome of [Handler.describe].
type description struct {
	csv.Layout
	err error
}

// describeAll yields each file's description in order. It overlaps the reading, as a store may be a round trip away.
func (h Handler) describeAll(ctx context.Context, plan *load.Plan) iter.Seq2[int, description] {
	const together = 8
	return func(yield func(int, description) bool) {
		for first := 0; first < len(plan.Files); first += together {
			batch := make([]description, min(together, len(plan.Files)-first))
			var readers sync.WaitGroup
			for i := range batch {
				readers.Go(func() { batch[i].Layout, batch[i].err = h.describe(ctx, plan, first+i) })
			}
			readers.Wait()
			for i, described := range batch {
				if !yield(first+i, described) {
					return
				}
			}
		}
	}
}

// describe finds how a file is written, and records that in its part of the plan.
func (h Handler) describe(ctx context.Context, plan *load.Plan, index int) (layout csv.Layout, err error) {
	file, options := &plan.Files[index], plan.Task.Read
	var text *load.Text
	var closeErr error
	closeText := func() {
		if text != nil {
			closeErr = cmp.Or(closeErr, text.Close())
		}
	}
	layout, err = csv.Describe(func() (io.Reader, error) {
		closeText()
		var err error
		text, err = h.OpenText(ctx, file, options.Encoding)
		return text, err
	}, options)
	if err == nil {
		err = text.Form.CheckExpansion()
	}
	if closeText(); cmp.Or(closeErr, err) != nil {
		return layout, cmp.Or(closeErr, err)
	}
	file.Direct, file.Skipped, file.Format, file.DataLine = text.Form.Direct, text.Form.Skipped, layout.Format, layout.DataLine
	if options.Escape != "" {
		file.Backslash = load.Settled
	} else if layout.Escape != 0 {
		file.Backslash = load.OnTrial
	}
	if plan.Task.Action == task.Infer && index == 0 {
		plan.Preview = &job.Preview{Dialect: layout.Options()}
		plan.Preview.Dialect.Encoding, plan.Preview.Dialect.HeaderRow, plan.Preview.Dialect.NoHeader = text.Form.Encoding, layout.HeaderRow, options.NoHeader
	}
	return layout, nil
}

// A load is cut into about evenChunks chunks of at least smallChunk, so that cores and connections finish together.
const (
	evenChunks = 16
	smallChunk = 1 << 20
	// footerBytes is how much of a file's end can be a footer.
	footerBytes = 1 << 20
	maxChunks   = 20_000
)

// split cuts one file of a load of total bytes.
func split(plan *load.Plan, index int, start, total int64) (chunks []load.Chunk) {
	file := plan.Files[index]
	if !file.Direct {
		return []load.Chunk{{File: index, Range: csv.Range{Start: start, End: math.MaxInt64, Exact: true}, First: true, Last: true}}
	}
	end := file.Size - file.Skipped
	size := min(cmp.Or(plan.Task.Read.ChunkSize, task.DefaultChunkSize), max(total/evenChunks+1, smallChunk))
	size = max(size, total/maxChunks)
	tail := int64(0)
	if plan.Task.Read.SkipFooter > 0 {
		tail = footerBytes
	}
	for at := start; at < end; at = chunks[len(chunks)-1].End {
		chunk := load.Chunk{File: index, Range: csv.Range{Start: at, End: at + size, Exact: at == start}, First: at == start}
		if chunk.End >= end-tail {
			chunk.End, chunk.Last = end, true
		}
		chunks = append(chunks, chunk)
	}
	return chunks
}

// columns joins the files' headers into the plan's sources.
type columns struct {
	plan *load.Plan
	// byName indexes the sources, and files lists the files that have been added.
	byName map[string]int
	files  []int
}

func newColumns(plan *load.Plan) *columns { return &columns{plan: plan, byName: map[string]int{}} }

func (c *columns) add(index int, header []string) {
	file := &c.plan.Files[index]
	sources := make([]int, len(header))
	same := true
	for i, name := range schema.ColumnNames(header) {
		source, known := c.byName[name]
		if c.plan.Task.Write.ByPosition {
			source, known = i, i < len(c.plan.Sources)
		}
		if !known {
			source, c.byName[name] = len(c.plan.Sources), len(c.plan.Sources)
			c.plan.Sources = append(c.plan.Sources, mapping.Source{Heading: header[i], Name: name})
			if len(c.files) > 0 {
				c.plan.Sources[source].AddedBy = file.Name
			}
		}
		sources[i], same = source, same && source == i
	}
	if !same {
		file.Columns = sources
	}
	c.files = append(c.files, index)
}

func (c *columns) markMissing() {
	for _, index := range slices.Backward(c.files) {
		file := &c.plan.Files[index]
		has := make([]bool, len(c.plan.Sources))
		for column := range file.Format.Width {
			has[file.SourceOf(column)] = true
		}
		for source := range has {
			if !has[source] {
				c.plan.Sources[source].LackedBy = file.Name
			}
		}
	}
}
