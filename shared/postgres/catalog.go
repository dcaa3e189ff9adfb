package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
	"github.com/hoist-data/hoist/shared/target"
)

var traits = target.Traits{MaxColumns: 1600, RefusesNUL: true, Widens: true}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Inspect takes a name as written or, if only that exists, in lower case, as SQL would.
// Without a schema it follows the search path.
func (e *engine) Inspect(ctx context.Context, name schema.TableName) (target.Inspection, error) {
	if len(name.Table) > schema.MaxNameBytes || len(name.Schema) > schema.MaxNameBytes {
		return target.Inspection{}, fmt.Errorf("PostgreSQL would cut the name %s, as it is over %d bytes; choose another with --table", name, schema.MaxNameBytes)
	}
	conn, err := e.acquire(ctx)
	if err != nil {
		return target.Inspection{}, err
	}
	defer conn.Release()
	lower := schema.TableName{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
	var found []string
	var home *string
	err = conn.QueryRow(ctx, `SELECT (pg_identify_object_as_address('pg_class'::regclass, coalesce(to_regclass($1), to_regclass($2)), 0)).object_names,
		CASE $3 WHEN '' THEN current_schema() ELSE (SELECT nspname FROM pg_namespace WHERE nspname IN ($3, $4) ORDER BY nspname = $3 DESC LIMIT 1) END`,
		e.Name(name), e.Name(lower), name.Schema, lower.Schema).Scan(&found, &home)
	switch {
	case err != nil:
		return target.Inspection{}, classify(err)
	case len(found) == 2:
		name = schema.TableName{Schema: found[0], Table: found[1]}
		table, err := describe(ctx, conn, name)
		return target.Inspection{Name: name, Table: table, Traits: traits}, err
	case name.Schema == "" && home == nil:
		return target.Inspection{}, errors.New("the connection's search path has no schema to create a table in; write --table schema.name")
	case home != nil:
		name.Schema = *home
	}
	return target.Inspection{Name: name, Traits: traits}, nil
}

const usersSchema = `nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')`

func (*engine) SchemasQuery() string {
	return "SELECT nspname::text FROM pg_namespace n WHERE " + usersSchema + " ORDER BY 1"
}

func (*engine) TablesQuery() string {
	return `SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND NOT relispartition AND ` + usersSchema + " ORDER BY 1, 2"
}

func (e *engine) Texts(ctx context.Context, query string) ([][]*string, error) {
	rows, _ := e.pool.Query(ctx, query)
	texts, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]*string, error) {
		return sqltarget.ScanTexts(row.Scan, len(row.FieldDescriptions()))
	})
	return texts, classify(err)
}

// relation is a row of pg_class.
type relation struct {
	oid         uint32
	kind        string
	rowSecurity bool
	hasTriggers bool
}

// findRelation reads the catalog tables themselves, which, unlike to_regclass, cannot be stale after a wait for a lock.
func findRelation(ctx context.Context, q querier, name schema.TableName) (r relation, found bool, err error) {
	err = q.QueryRow(ctx, `SELECT oid, relkind::text, relrowsecurity AND row_security_active(oid), relhastriggers FROM pg_class
		WHERE relname = $2 AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1)`,
		name.Schema, name.Table).Scan(&r.oid, &r.kind, &r.rowSecurity, &r.hasTriggers)
	if errors.Is(err, pgx.ErrNoRows) {
		return r, false, nil
	}
	return r, err == nil, classify(err)
}

func describe(ctx context.Context, q querier, name schema.TableName) (*schema.Table, error) {
	r, found, err := findRelation(ctx, q, name)
	if !found {
		return nil, err
	}
	if r.kind != "r" && r.kind != "p" {
		return nil, fmt.Errorf("%s exists, but is a view or some other object, not a table; choose another with --table", name)
	}
	table := &schema.Table{Name: name, RowSecurity: r.rowSecurity}
	if table.Columns, err = describeColumns(ctx, q, r.oid); err != nil {
		return nil, classify(err)
	}
	if r.hasTriggers { // Foreign keys are triggers.
		err := q.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1 AND confrelid = $1)", r.oid).Scan(&table.SelfReferring)
		if err != nil {
			return nil, classify(err)
		}
	}
	return table, classify(describeKeys(ctx, q, r.oid, table))
}

type attribute struct {
	Name                       string
	TypeID                     uint32
	Modifier                   int32
	Type, Collation            string
	NotNull, Filled, Generated bool
	Permanent                  bool
}

func describeColumns(ctx context.Context, q querier, table uint32) ([]schema.Column, error) {
	rows, _ := q.Query(ctx, `SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod),
			CASE attcollation WHEN 0 THEN '' ELSE attcollation::regcollation::text END,
			attnotnull, atthasdef OR attidentity <> '', attgenerated <> '', attidentity = 'a'
		FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, table)
	attributes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[attribute])
	if err != nil {
		return nil, err
	}
	columns := make([]schema.Column, len(attributes))
	for i, a := range attributes {
		columns[i] = schema.Column{
			Name: a.Name, NotNull: a.NotNull, Filled: a.Filled, Generated: a.Generated, Permanent: a.Permanent,
			Native: schema.Native{Type: a.Type, Collation: a.Collation},
		}
		if _, err := resolveType(ctx, q, &columns[i], a.TypeID, a.Modifier); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func describeKeys(ctx context.Context, q querier, oid uint32, table *schema.Table) error {
	rows, _ := q.Query(ctx, `SELECT indisprimary, indimmediate, indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL,
			array(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]) ORDER BY attnum)
		FROM pg_index WHERE indrelid = $1 ORDER BY indexrelid`, oid)
	var primary, immediate, plain bool
	var columns []string
	_, err := pgx.ForEachRow(rows, []any{&primary, &immediate, &plain, &columns}, func() error {
		table.Deferrable = table.Deferrable || !immediate
		if primary {
			table.PrimaryKey = columns
		} else if plain {
			table.Unique = append(table.Unique, columns)
		}
		return nil
	})
	return err
}
