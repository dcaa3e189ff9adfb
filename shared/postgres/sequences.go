package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
	"github.com/hoist-data/hoist/shared/target"
)

// Finish moves each sequence that feeds a loaded column past that column's values, and never back.
func (t *transaction) Finish(ctx context.Context, load *target.Load) (warnings []string, err error) {
	counted := func(c schema.Column) bool {
		return c.Filled && (c.Type.Kind == schema.Integer || c.Type.Kind == schema.Decimal)
	}
	if load.Planned == nil || !slices.ContainsFunc(load.Columns, counted) {
		return nil, nil
	}
	table := t.Name(load.Table.Name)
	rows, _ := t.tx.Query(ctx, `SELECT a.attname, s.seqrelid::regclass::text, s.seqincrement > 0, s.seqmin, s.seqmax,
			has_sequence_privilege(s.seqrelid, 'UPDATE') AND has_sequence_privilege(s.seqrelid, 'SELECT') AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
		FROM pg_attribute a JOIN pg_sequence s ON s.seqrelid IN (
			SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refobjid = a.attrelid AND refobjsubid = a.attnum AND deptype = 'i'
			UNION SELECT refobjid FROM pg_depend JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND objid = d.oid WHERE adrelid = a.attrelid AND adnum = a.attnum)
		WHERE a.attrelid = $1::regclass`, table)
	sequences, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Column, Name string
		Ascends      bool
		Min, Max     int64
		Allowed      bool
	}])
	if err != nil {
		return nil, classify(err)
	}
	for _, s := range sequences {
		if !slices.ContainsFunc(load.Columns, func(c schema.Column) bool { return c.Name == s.Column && counted(c) }) {
			continue
		}
		if !s.Allowed {
			warnings = append(warnings, fmt.Sprintf("sequence %s was not moved past the loaded values of %s: the role needs SELECT and UPDATE on it", s.Name, s.Column))
			continue
		}
		furthest, beyond := "max", ">="
		if !s.Ascends {
			furthest, beyond = "min", "<="
		}
		if err := t.run(ctx, fmt.Sprintf("SELECT setval(%s, v::bigint) FROM (SELECT %s(%s) AS v FROM %s WHERE %[3]s BETWEEN %[5]d AND %d) loaded, %s WHERE v %s last_value",
			literal(s.Name), furthest, sqltarget.Quote(s.Column), table, s.Min, s.Max, s.Name, beyond)); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}
