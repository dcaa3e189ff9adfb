// Package parse is the step that checks and encodes the rows of one chunk.
package parse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hoist-data/hoist/shared/csv"
	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/load"
)

// Name is the function's name in a flow.
const Name = "parse"

// Handler is the step.
type Handler struct{ *load.Env }

// Handle returns the name of its report. What is wrong with the data goes in there and is no error,
// because the chunk may turn out to have begun in the wrong place.
func (h Handler) Handle(ctx context.Context, item flow.Item) (string, error) {
	page, err := filestore.ReadJSON[load.Page](ctx, h.Work, item.Manifest)
	if err != nil {
		return "", err
	}
	chunk := page.Chunks[item.Index]
	file := page.Files[chunk.File]
	report, err := h.parse(ctx, page, &file, chunk)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name, err)
	}
	key := load.WorkKey(page.Job, "report")
	return key, filestore.WriteJSON(ctx, h.Work, key, report)
}

func (h Handler) parse(ctx context.Context, page *load.Page, file *load.File, chunk load.Chunk) (*load.Report, error) {
	end, tooShort, err := h.findFooter(ctx, page, file, chunk)
	if err != nil {
		return nil, err
	}
	text, err := h.OpenRange(ctx, file, page.Task.Read.Encoding, chunk.Range, file.Weight(chunk.Range))
	if err != nil {
		return nil, err
	}
	var content io.Reader = text
	if end >= 0 {
		content = io.LimitReader(text, end-chunk.From())
	}
	out := newOutput(ctx, h.Work, page.Job)
	defer out.close()
	checker := newChecker(page, file, chunk.Refused, out)
	rows := csv.NewRows(content, file.Format, chunk.Range)
	for !checker.report.Stopped && out.err == nil && rows.Next() {
		checker.take(&rows.Row)
	}
	report := checker.finish()
	report.Shape, err = rows.Finish()
	if report.Failure, _ = errors.AsType[*csv.Error](err); report.Failure != nil {
		report.Stopped, err = true, nil
	} else if tooShort {
		report.Failure = &csv.Error{Reason: "the rows that --skip-footer names take more than 1 MiB, which is the limit"}
	}
	report.Began, report.Reached, report.Lines = report.Shape.Began, report.Shape.Reached, report.Shape.Lines
	// A file that changed explains any other error.
	if err := cmp.Or(text.Close(), err); err != nil {
		return nil, err
	}
	report.Parts, report.Rejects, err = out.commit()
	return report, err
}

// findFooter returns the offset at which the chunk's footer starts, or -1.
func (h Handler) findFooter(ctx context.Context, page *load.Page, file *load.File, chunk load.Chunk) (offset int64, tooShort bool, err error) {
	if page.Task.Read.SkipFooter == 0 || !chunk.Last {
		return -1, false, nil
	}
	text, err := h.OpenRange(ctx, file, page.Task.Read.Encoding, chunk.Range, 0)
	if err != nil {
		return 0, false, err
	}
	offset, enough, err := csv.FooterStart(text, file.Format, chunk.Range, page.Task.Read.SkipFooter)
	if _, unreadable := errors.AsType[*csv.Error](err); unreadable {
		return -1, false, text.Close() // Parsing meets the same error, and reports it.
	}
	return offset, !enough && !chunk.First, cmp.Or(text.Close(), err)
}
