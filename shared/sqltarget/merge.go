package sqltarget

import (
	"context"
	"fmt"
	"slices"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/target"
	"github.com/hoist-data/hoist/shared/task"
)

// everyRow is the filter that selects the whole scratch table.
const everyRow = "1 = 1"

// field is a column of the load, as statements over the target t and the scratch table s refer to it.
type field struct {
	schema.Column
	stored, incoming string
}

// merge moves rows from the scratch table to the target.
type merge struct {
	engine            Engine
	tx                Tx
	load              *target.Load
	table             string
	fields, key, rest []field
}

func (t *Target) newMerge(ctx context.Context, tx Tx, load *target.Load, ranged bool) (*merge, error) {
	m := &merge{engine: t.Engine, tx: tx, load: load, table: t.Name(load.Table.Name)}
	scratch := slices.Clone(load.Columns)
	for i, column := range load.Columns {
		scratch[i].Name = fmt.Sprintf("c%d", i+1)
		f := field{Column: column, stored: "t." + Quote(column.Name), incoming: t.Value("s."+scratch[i].Name, column)}
		m.fields = append(m.fields, f)
		if slices.Contains(load.Key, column.Name) {
			m.key = append(m.key, f)
		} else {
			m.rest = append(m.rest, f)
		}
	}
	if err := tx.CreateScratch(ctx, scratch); err != nil {
		return nil, err
	}
	if _, err := tx.Copy(ctx, Scratch, scratch, load); err != nil {
		return nil, err
	}
	return m, tx.PrepareScratch(ctx, ranged)
}

func incoming(f field) string { return f.incoming }

// matches uses the column's own equality, so its collation decides.
func (m *merge) matches() string {
	return Join(m.key, " AND ", func(f field) string { return f.stored + " = " + f.incoming })
}

func (m *merge) differs() string {
	return "(" + Join(m.rest, " OR ", func(f field) string { return m.engine.Differs(f.stored, f.incoming, f.Column) }) + ")"
}

func (m *merge) exists(condition string) string {
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS t WHERE %s)", m.table, condition)
}

// resolveKeys leaves one row for each key in the scratch table, or returns the first conflict.
func (m *merge) resolveKeys(ctx context.Context) error {
	if len(m.key) == 0 {
		return nil
	}
	if err := m.resolveRepeats(ctx); err != nil {
		return err
	}
	if options := m.load.Options; options.Updates() || options.OnConflict == task.Skip {
		return nil
	}
	return m.conflict(ctx, fmt.Sprintf("SELECT n FROM %s AS s WHERE %s", Scratch, m.exists(m.matches())),
		"is already in the table; keep the table's row with --on-conflict skip, or the file's with --on-conflict replace")
}

func (m *merge) resolveRepeats(ctx context.Context) error {
	key := Join(m.key, ", ", incoming)
	keyed := Scratch + " AS s WHERE " + Join(m.key, " AND ", func(f field) string { return f.incoming + " IS NOT NULL" })
	// Most files repeat nothing, which grouping shows faster than ranking does.
	var repeated int
	if found, err := m.tx.Scan(ctx, fmt.Sprintf("SELECT 1 FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1", keyed, key), nil, &repeated); err != nil || !found {
		return err
	}
	winner := "n"
	if m.load.Options.OnConflict == task.Replace {
		winner = "n DESC"
	}
	losers := fmt.Sprintf("SELECT n FROM (SELECT n, row_number() OVER (PARTITION BY %s ORDER BY %s) AS place FROM %s) AS ranked WHERE place > 1", key, winner, keyed)
	if !m.load.Options.KeepsOneOfRepeats() {
		return m.conflict(ctx, losers, "is repeated in the file; keep the first row with --on-conflict skip, or the last with --on-conflict replace")
	}
	_, err := m.tx.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE n IN (%s)", Scratch, losers))
	return err
}

func (m *merge) conflict(ctx context.Context, rows, reason string) error {
	var n int64
	if _, err := m.tx.Scan(ctx, fmt.Sprintf("SELECT coalesce(min(n), 0) FROM (%s) AS conflicts", rows), nil, &n); err != nil || n == 0 {
		return err
	}
	return &target.RefusedError{Rows: []target.Refusal{{Row: n - 1, Reason: reason, Conflict: true, Key: m.load.Key}}}
}

// apply writes the scratch rows that pass the filter.
func (m *merge) apply(ctx context.Context, filter string) (counts job.Counts, err error) {
	options := m.load.Options
	if options.Updates() && len(m.key) > 0 && len(m.rest) > 0 {
		if counts.Updated, err = m.update(ctx, filter); err != nil {
			return counts, err
		}
	}
	if len(m.key) > 0 {
		filter += " AND NOT " + m.exists(m.matches())
	}
	insert := fmt.Sprintf("%s SELECT %s FROM %s AS s WHERE %s ORDER BY s.n",
		m.engine.Insert(m.table, m.load.Columns), Join(m.fields, ", ", incoming), Scratch, filter)
	if options.OnConflict == task.Skip && !options.Updates() && !m.load.Table.Deferrable {
		// This covers the table's other unique keys.
		insert += " ON CONFLICT DO NOTHING"
	}
	counts.Inserted, err = m.tx.Exec(ctx, insert)
	return counts, err
}

func (m *merge) update(ctx context.Context, filter string) (int64, error) {
	changed := m.matches() + " AND " + m.differs()
	// Where the table repeats a key, one row of the file updates several, and still counts once.
	var distinct int64
	unique := m.load.Table.Enforces(m.load.Key)
	if !unique {
		if _, err := m.tx.Scan(ctx, fmt.Sprintf("SELECT count(*) FROM %s AS s WHERE %s AND %s", Scratch, filter, m.exists(changed)), nil, &distinct); err != nil {
			return 0, err
		}
	}
	assignments := Join(m.rest, ", ", func(f field) string { return Quote(f.Name) + " = " + f.incoming })
	updated, err := m.tx.Exec(ctx, fmt.Sprintf("%s AS t SET %s FROM %s AS s WHERE %s AND %s", m.engine.Update(m.table), assignments, Scratch, filter, changed))
	if !unique {
		updated = min(updated, distinct)
	}
	return updated, err
}
