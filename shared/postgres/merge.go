package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
	"github.com/hoist-data/hoist/shared/target"
)

// Merge takes the rows in any order, so it is only for tables where order cannot show: they have no
// trigger, rule or policy, no uniqueness but the key's, and number no rows themselves.
func (t *transaction) Merge(ctx context.Context, load *target.Load, clauses sqltarget.MergeClauses) (counts job.Counts, done bool, err error) {
	numbersRows := slices.ContainsFunc(load.Table.Columns, func(c schema.Column) bool {
		return c.Filled && c.Type.Kind == schema.Integer && !load.Feeds([]string{c.Name})
	})
	if numbersRows || load.Table.RowSecurity || !load.Table.Enforces(load.Key) {
		return counts, false, nil
	}
	// MERGE gives one count for both actions, so inserts are counted on the scratch table's sequence.
	const tick = "nextval('pg_temp." + sqltarget.Scratch + "_n_seq')"
	table := t.Name(load.Table.Name)
	var start int64
	suitable, err := t.Scan(ctx, "SELECT "+tick+` FROM pg_class WHERE oid = $1::regclass AND current_setting('server_version_num')::int >= 150000
		AND NOT (relhastriggers OR relhasrules OR relhassubclass)
		AND (SELECT count(*) FROM pg_index WHERE indrelid = $1::regclass AND (indisunique OR indisexclusion)) = 1`, []any{table}, &start)
	if !suitable {
		return counts, false, err
	}
	merged, err := t.Exec(ctx, fmt.Sprintf("MERGE INTO %s AS t USING %s AS s ON %s WHEN MATCHED AND %s THEN UPDATE SET %s "+
		"WHEN NOT MATCHED AND %s > 0 THEN INSERT (%s) OVERRIDING SYSTEM VALUE VALUES (%s)",
		table, sqltarget.Scratch, clauses.Matches, clauses.Differs, clauses.Assignments, tick, sqltarget.ColumnList(load.Columns), clauses.Values))
	if err == nil {
		_, err = t.Scan(ctx, "SELECT "+tick+" - $1 - 1", []any{start}, &counts.Inserted)
	}
	counts.Updated = merged - counts.Inserted
	return counts, true, err
}
