package infer

import (
	"bytes"
	"context"
	"io"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/csv"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/mapping"
	"github.com/hoist-data/hoist/shared/target"
)

const (
	sampleBytes = 192 << 10
	previewRows = 5
)

// sample gathers evidence from the first rows of the first files.
type sample struct {
	plan   *load.Plan
	budget int64
	found  []cell.Evidence
}

func (s *sample) evidence() []cell.Evidence {
	return append(s.found, make([]cell.Evidence, len(s.plan.Sources)-len(s.found))...)
}

// take passes over whatever is wrong with the rows, since parsing will report it.
func (s *sample) take(ctx context.Context, env *load.Env, index int, layout csv.Layout) error {
	if s.budget <= 0 {
		return nil
	}
	file := &s.plan.Files[index]
	span := csv.Range{Start: layout.DataOffset, End: layout.DataOffset + s.budget, Exact: true}
	text, err := env.OpenRange(ctx, file, s.plan.Task.Read.Encoding, span, 0)
	if err != nil {
		return err
	}
	rules := mapping.Rules(s.plan.Task, target.Traits{}, file.Mark())
	encoders := make([]*cell.Encoder, layout.Width)
	for i := range encoders {
		encoders[i] = cell.NewEncoder(cell.Watch, false, rules)
	}
	// A row is weighed only once enough others follow it to show that it is no footer.
	var delayed [][]cell.Value
	var scratch cell.Row
	rows := csv.NewRows(io.LimitReader(text, s.budget+sampleBytes), layout.Format, span)
	for rows.Next() && rows.Offset() < span.End+sampleBytes {
		fields := rows.Fields
		if rows.Malformed != "" {
			fields = nil
		}
		if footer := s.plan.Task.Read.SkipFooter; footer > 0 {
			if delayed = append(delayed, clone(fields)); len(delayed) <= footer {
				continue
			}
			fields, delayed = delayed[0], delayed[1:]
		}
		scratch.Bytes = scratch.Bytes[:0]
		for i := range fields {
			encoders[i].Append(&scratch, &fields[i])
		}
		s.preview(index, fields)
	}
	s.budget -= max(rows.Offset()-span.Start, 1024)
	s.found = s.evidence()
	for i, encoder := range encoders {
		s.found[file.SourceOf(i)].Add(encoder.Evidence(), cell.Origin{})
	}
	return text.Close()
}

func clone(fields []cell.Value) (copies []cell.Value) {
	for _, field := range fields {
		copies = append(copies, cell.Value{Bytes: bytes.Clone(field.Bytes), Quoted: field.Quoted})
	}
	return copies
}

func (s *sample) preview(file int, fields []cell.Value) {
	if s.plan.Preview == nil || file != 0 || fields == nil || len(s.plan.Preview.Rows) == previewRows {
		return
	}
	row := make([]*string, len(fields))
	for i, field := range fields {
		if !field.Blank() {
			row[i] = new(cell.Excerpt(field.Trimmed()))
		}
	}
	s.plan.Preview.Rows = append(s.plan.Preview.Rows, row)
}
