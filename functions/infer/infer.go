// Package infer is the step that looks at the target and the start of each file, and proposes a plan.
package infer

import (
	"context"
	"errors"
	"fmt"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/csv"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/target"
	"github.com/hoist-data/hoist/shared/task"
)

// Name is the function's name in a flow.
const Name = "infer"

// Handler is the step.
type Handler struct{ *load.Env }

// Handle adds dialects, columns and chunks to the plan. The types are only a first guess, which saves a second pass when it is right.
func (h Handler) Handle(ctx context.Context, state flow.State) (flow.State, error) {
	plan, err := h.ReadPlan(ctx, state)
	if err != nil {
		return state, err
	}
	if plan.Task.Read.Sheet != "" {
		return state, errors.New("--sheet picks a sheet of a workbook, and delimited text has none")
	}
	// Only inspectTarget touches the plan's target, and only readFiles the rest.
	inspected := make(chan error)
	go func() { inspected <- h.inspectTarget(ctx, plan) }()
	evidence, err := h.readFiles(ctx, plan)
	if inspectErr := <-inspected; inspectErr != nil {
		return state, inspectErr
	}
	if errors.Is(err, csv.ErrEmpty) && plan.Target.Table != nil {
		err = fmt.Errorf("%w; if that is intended, pass --allow-empty", err)
	}
	if err != nil {
		return state, err
	}
	if len(plan.Sources) == 0 && plan.Target.Table == nil && plan.Task.Write.Schema == nil {
		return state, errors.New("the file is empty, so there are no columns to make a table from")
	}
	plan.Survey.Evidence = make([]cell.Evidence, len(plan.Sources))
	if err := plan.Bind(evidence); err != nil {
		return state, err
	}
	return h.Advance(ctx, plan)
}

// readFiles returns the evidence of the first rows.
func (h Handler) readFiles(ctx context.Context, plan *load.Plan) ([]cell.Evidence, error) {
	columns := newColumns(plan)
	sample := &sample{plan: plan, budget: sampleBytes}
	var total int64
	for _, file := range plan.Files {
		total += file.Size
	}
	for i, described := range h.describeAll(ctx, plan) {
		layout, err := described.Layout, described.err
		if errors.Is(err, csv.ErrEmpty) && plan.Task.Write.AllowEmpty {
			plan.Warnings = append(plan.Warnings, plan.About(i, err.Error()))
			continue
		}
		if err == nil {
			for _, warning := range layout.Warnings {
				plan.Warnings = append(plan.Warnings, plan.About(i, warning))
			}
			columns.add(i, layout.Header)
			plan.Chunks = append(plan.Chunks, split(plan, i, layout.DataOffset, total)...)
			err = sample.take(ctx, h.Env, i, layout)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", plan.Files[i].Name, err)
		}
	}
	columns.markMissing()
	return sample.evidence(), nil
}

func (h Handler) inspectTarget(ctx context.Context, plan *load.Plan) error {
	name, err := schema.ParseTableName(plan.Task.Table)
	if err != nil || plan.Task.Action == task.Infer {
		plan.Target = target.Inspection{Name: name}
		return err
	}
	database, err := h.Target(ctx, plan.Task.Target)
	if err != nil {
		return err
	}
	if plan.Target, err = database.Inspect(ctx, name); err != nil {
		return err
	}
	return database.CheckLedger(ctx, plan.Claim())
}
