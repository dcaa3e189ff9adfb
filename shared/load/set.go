package load

import (
	"context"
	"slices"

	"github.com/hoist-data/hoist/shared/filestore"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/job"
)

// Set is the plans of a job, one for each table. They are parsed one after another, and published together.
type Set []*Plan

// ReadSet returns the plan that a state refers to, among the others.
func (e *Env) ReadSet(ctx context.Context, state flow.State) (Set, error) {
	current, err := e.ReadPlan(ctx, state)
	if err != nil || len(current.Others) == 0 {
		return Set{current}, err
	}
	set := make(Set, len(current.Others))
	for i, key := range current.Others {
		if set[i] = current; key != "" {
			if set[i], err = filestore.ReadJSON[Plan](ctx, e.Work, key); err != nil {
				return nil, err
			}
			set[i].Round = current.Round
		}
	}
	return set, nil
}

// Unsettled indexes the first plan with chunks to parse, or is -1.
func (s Set) Unsettled() int {
	return slices.IndexFunc(s, func(p *Plan) bool { return p.Survey.Verified < len(p.Chunks) })
}

// AdvanceSet is [Env.Advance] for the first plan with chunks to parse. It stores the others for later.
func (e *Env) AdvanceSet(ctx context.Context, s Set) (flow.State, error) {
	next := s[max(s.Unsettled(), 0)]
	if len(s) == 1 {
		return e.Advance(ctx, next)
	}
	keys := make([]string, len(s))
	for i, p := range s {
		if p.Others = nil; p != next {
			keys[i] = WorkKey(p.Job, "plan")
			if err := filestore.WriteJSON(ctx, e.Work, keys[i], p); err != nil {
				return flow.State{}, err
			}
		}
	}
	next.Others = keys
	return e.Advance(ctx, next)
}

// Findings lists each table by itself, if there are several.
func (s Set) Findings() job.Findings {
	if len(s) == 1 {
		return s[0].Findings()
	}
	all := job.Findings{Columns: []job.Column{}, Warnings: []string{}}
	for _, p := range s {
		found := p.Findings()
		for _, warning := range found.Warnings {
			if warning = p.Label + ": " + warning; len(all.Warnings) < maxWarnings {
				all.Warnings = append(all.Warnings, warning)
			}
		}
		all.Tables = append(all.Tables, job.Table{
			Sheet: p.Sheets[0], Table: p.Task.Table, Columns: found.Columns, Created: found.Created, Plan: found.Plan, Preview: found.Preview,
			Counts: job.Counts{Read: p.Survey.Rows.Read, Rejected: p.Survey.Rows.Rejected},
		})
	}
	return all
}
