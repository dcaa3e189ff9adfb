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
	manifest, err := filestore.ReadJSON[load.Manifest](ctx, h.Work, item.Manifest)
	if err != nil {
		return "", err
	}
	chunk := manifest.Chunks[item.Index]
	file := manifest.Files[chunk.File]
	report, err := h.parse(ctx, manifest, &file, chunk)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name, err)
	}
	key := load.WorkKey(manifest.Job, "report")
	return key, filestore.WriteJSON(ctx, h.Work, key, report)
}

func (h Handler) parse(ctx context.Context, manifest *load.Manifest, file *load.File, chunk load.Chunk) (*load.Report, error) {
	footer, err := h.findFooter(ctx, manifest, file, chunk)
	if err != nil {
		return nil, err
	}
	text, err := h.OpenRange(ctx, file, manifest.Task.Read.Encoding, chunk.Range, file.Weight(chunk.Range))
	if err != nil {
		return nil, err
	}
	var content io.Reader = text
	if footer != nil {
		content = io.LimitReader(text, footer.Offset-chunk.From())
	}
	out := newOutput(ctx, h.Work, manifest.Job)
	defer out.close()
	checker := newChecker(manifest, file, chunk.Refused, out)
	rows := csv.NewRows(content, file.Format, chunk.Range)
	for !checker.report.Stopped && out.err == nil && rows.Next() {
		checker.take(&rows.Row)
	}
	report := checker.finish()
	report.Shape, err = rows.Finish()
	if report.Failure, _ = errors.AsType[*csv.Error](err); report.Failure != nil {
		report.Stopped, err = true, nil
	} else if footer != nil && (footer.Whole || chunk.First) {
		report.Footer = footer.Text
	} else if footer != nil {
		report.Failure = &csv.Error{Reason: "the rows that --skip-footer names take more than 1 MiB, which is the limit"}
	}
	report.Began, report.Reached, report.Lines = report.Shape.Began, report.Shape.Reached, report.Shape.Lines
	// A file that changed explains any other error.
	if err := cmp.Or(text.Close(), err); err != nil {
		return nil, err
	}
	report.Rejected = report.Rows.Rejected
	report.Parts, report.Rejects, err = out.commit()
	return report, err
}

// findFooter returns nil unless the chunk ends in one.
func (h Handler) findFooter(ctx context.Context, manifest *load.Manifest, file *load.File, chunk load.Chunk) (*csv.Footer, error) {
	if manifest.Task.Read.SkipFooter == 0 || !chunk.Last {
		return nil, nil
	}
	text, err := h.OpenRange(ctx, file, manifest.Task.Read.Encoding, chunk.Range, 0)
	if err != nil {
		return nil, err
	}
	footer, err := csv.FindFooter(text, file.Format, chunk.Range, manifest.Task.Read.SkipFooter)
	if _, unreadable := errors.AsType[*csv.Error](err); unreadable {
		return nil, text.Close() // Parsing meets the same error, and reports it.
	}
	return &footer, cmp.Or(text.Close(), err)
}
