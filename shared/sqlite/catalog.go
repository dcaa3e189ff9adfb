package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/target"
)

var traits = target.Traits{MaxColumns: 2000, ShortDecimals: true}

// Inspect takes schema.name as one name, since a file has only the schema main.
func (e *engine) Inspect(ctx context.Context, name schema.TableName) (target.Inspection, error) {
	if strings.EqualFold(name.Schema, "main") {
		name.Schema = ""
	}
	found := target.Inspection{Name: schema.TableName{Table: name.String()}, Traits: traits}
	if !e.exists() {
		return found, nil
	}
	tx, err := e.start(ctx, "BEGIN; SELECT count(*) FROM sqlite_schema")
	if err != nil {
		return found, err
	}
	defer tx.Close()
	if found.Table, err = tx.describe(ctx, found.Name.Table); found.Table != nil {
		found.Name = found.Table.Name
	}
	return found, err
}

func (t *transaction) describe(ctx context.Context, name string) (*schema.Table, error) {
	var kind string
	var withoutRowID bool
	found, err := t.Scan(ctx, "SELECT name, type, wr FROM pragma_table_list($1) WHERE schema = 'main'", []any{name}, &name, &kind, &withoutRowID)
	if !found {
		return nil, err
	}
	if kind != "table" {
		return nil, fmt.Errorf("%s exists, but is a %s, not a table; choose another with --table", name, kind)
	}
	table := &schema.Table{Name: schema.TableName{Table: name}}
	var c schema.Column
	var inKey bool
	err = t.each(ctx, `SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden > 1, pk > 0 FROM pragma_table_xinfo($1, 'main') ORDER BY cid`, name,
		[]any{&c.Name, &c.Native.Type, &c.NotNull, &c.Filled, &c.Generated, &inKey}, func() {
			c.Type = typeOf(c.Native.Type)
			if inKey {
				c.NotNull = true
				table.PrimaryKey = append(table.PrimaryKey, c.Name)
			}
			table.Columns = append(table.Columns, c)
		})
	if err != nil {
		return nil, err
	}
	if len(table.PrimaryKey) == 1 && !withoutRowID {
		// Such a column is the row's id, which SQLite assigns.
		key := &table.Columns[table.Index(table.PrimaryKey[0])]
		key.Filled = key.Filled || strings.EqualFold(key.Native.Type, "integer")
	}
	return table, t.describeKeys(ctx, table)
}

func (t *transaction) describeKeys(ctx context.Context, table *schema.Table) error {
	var index, previous, collation string
	var primary bool
	var column *string
	err := t.each(ctx, `SELECT i.name, i.origin = 'pk', c.name, c.coll FROM pragma_index_list($1, 'main') i, pragma_index_xinfo(i.name, 'main') c
		WHERE i."unique" AND NOT i.partial AND c.key ORDER BY i.name, c.seqno`, table.Name.Table,
		[]any{&index, &primary, &column, &collation}, func() {
			name := "" // An expression.
			if column != nil {
				name = *column
				if !strings.EqualFold(collation, "binary") {
					table.Columns[table.Index(name)].Native.Collation = collation
				}
			}
			if !primary {
				if index != previous {
					table.Unique = append(table.Unique, nil)
				}
				table.Unique[len(table.Unique)-1] = append(table.Unique[len(table.Unique)-1], name)
			}
			previous = index
		})
	table.Unique = slices.DeleteFunc(table.Unique, func(key []string) bool { return slices.Contains(key, "") })
	return err
}
