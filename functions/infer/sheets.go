package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/formats"
	"github.com/hoist-data/hoist/shared/load"
	"github.com/hoist-data/hoist/shared/task"
)

// maxTables keeps the job's record small.
const maxTables = 100

// chooseSheets spells out the sheets that a star stands for, by the first file.
func (h Handler) chooseSheets(ctx context.Context, plan *load.Plan) (sheets []task.Sheet, err error) {
	chosen := plan.Task.ChosenSheets()
	for _, s := range chosen {
		if s.Name != task.AllSheets || len(plan.Files) == 0 {
			sheets = append(sheets, s)
			continue
		}
		first := formats.File{File: new(plan.Files[0]), Env: h.Env, Options: plan.Task.Read}
		names, err := first.AllSheets(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", first.Name, err)
		}
		for _, s.Name = range names {
			if !slices.ContainsFunc(chosen, func(own task.Sheet) bool { return strings.EqualFold(own.Name, s.Name) }) {
				sheets = append(sheets, s)
			}
		}
	}
	return sheets, nil
}

// divide makes a plan for each table. Sheets that share a table are read as several files are.
func (h Handler) divide(ctx context.Context, whole *load.Plan) (set load.Set, names []string, err error) {
	sheets, err := h.chooseSheets(ctx, whole)
	if err != nil || len(sheets) == 0 {
		return load.Set{whole}, nil, err
	}
	for _, s := range sheets {
		t := whole.Task.ForSheet(s)
		t.Read.Sheet = ""
		at := slices.IndexFunc(set, func(p *load.Plan) bool { return strings.EqualFold(p.Task.Table, t.Table) })
		if at < 0 {
			at, set = len(set), append(set, &load.Plan{Job: whole.Job, Task: t, Round: whole.Round, Warnings: whole.Warnings})
			whole.Warnings = nil
		} else if !reflect.DeepEqual(set[at].Task, t) || strings.Contains(cmp.Or(s.Table, whole.Task.Table), task.SheetInTable) {
			return nil, nil, fmt.Errorf("sheets %q and %q both go to table %s; give them the same options and that very name, or a table each", set[at].Sheets[0], s.Name, t.Table)
		}
		set[at].Sheets, names = append(set[at].Sheets, s.Name), append(names, s.Name)
	}
	for _, p := range set {
		for _, file := range whole.Files {
			for _, name := range p.Sheets {
				own := file
				if own.SheetName = name; len(sheets) > 1 {
					own.Name = fmt.Sprintf("%s [%s]", file.Name, name)
				}
				p.Files = append(p.Files, own)
			}
		}
		if len(set) > 1 {
			p.Label = fmt.Sprintf("sheet %q", p.Sheets[0])
		}
	}
	switch {
	case len(set) > maxTables:
		err = fmt.Errorf("the sheets go to %d tables, and the limit is %d", len(set), maxTables)
	case len(set) > 1 && whole.Task.Write.Commit == task.EachFile:
		err = errors.New("sheets that go to several tables are published together, so they cannot take --commit file")
	}
	if slices.ContainsFunc(whole.Task.ChosenSheets(), func(s task.Sheet) bool { return s.Name == task.AllSheets }) {
		names = append(names, task.AllSheets)
	}
	return set, names, err
}
