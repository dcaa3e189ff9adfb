// Package sqltarget is the [target.Target] for SQL databases with transactional DDL. It holds the
// ledger, the write modes and the search for refused rows; an [Engine] supplies the dialect.
package sqltarget

import (
	"context"
	"strings"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/target"
)

// Engine is one database. It reports a refused row as a [*DataError].
type Engine interface {
	Inspect(ctx context.Context, name schema.TableName) (target.Inspection, error)
	CheckLedger(ctx context.Context, claim job.Claim) error
	Begin(ctx context.Context) (Tx, error)
	// BeginRehearsal starts a transaction that will write only the scratch table.
	BeginRehearsal(ctx context.Context) (Tx, error)
	// Texts runs a query of text columns that changes nothing.
	Texts(ctx context.Context, query string) ([][]*string, error)
	Close()

	// SchemasQuery selects the name of each schema, and TablesQuery the schema and name of each table.
	SchemasQuery() string
	TablesQuery() string
	// Name spells a table's name for SQL.
	Name(schema.TableName) string
	// Insert starts a statement that inserts the given values and never replaces a row; Update, one that updates.
	Insert(table *schema.Table, columns []schema.Column) string
	Update(table *schema.Table) string
	// Value converts a scratch table's column for its target column.
	Value(scratch string, column schema.Column) string
	// Comparable is the form in which a key's value is compared.
	Comparable(value string, column schema.Column) string
	// Among is true if the incoming key is one of those stored in the table, as t. It is never NULL.
	Among(incoming, stored, table string) string
	// Differs is true unless two values are the very same, whatever the column's idea of equality.
	Differs(a, b string, column schema.Column) string
}

// Tx is a writing transaction. Parameters are $1, $2 and so on.
type Tx interface {
	Exec(ctx context.Context, sql string, args ...any) (rows int64, err error)
	// Scan reads the first row, if there is one.
	Scan(ctx context.Context, sql string, args []any, into ...any) (found bool, err error)
	Commit(ctx context.Context) error
	// Close rolls back unless the transaction was committed.
	Close()

	EnsureSchema(ctx context.Context, name string) error
	// EnsureLedger creates the ledger if it is missing.
	EnsureLedger(ctx context.Context, name schema.TableName, columns string) error
	// Lock keeps other loads and changes of shape away from the load's table, and describes it. Nil means no table.
	Lock(ctx context.Context, load *target.Load) (*schema.Table, error)
	Create(ctx context.Context, table schema.Table) error
	AddColumn(ctx context.Context, table schema.TableName, column schema.Column) error
	// Widen gives a column a type that holds all its values.
	Widen(ctx context.Context, table schema.TableName, column schema.Column) error
	// Clear removes the table's rows, and touches no other table.
	Clear(ctx context.Context, load *target.Load) error
	// CreateScratch makes the temporary table [Scratch]: column n numbers its rows from 1, and the
	// given columns accept whatever a work file holds. For screening, it can be searched by n, copying
	// into it names the row that it fails on, and constraints are checked at each statement.
	CreateScratch(ctx context.Context, columns []schema.Column, screening bool) error
	// Copy adds the load's rows, in order, to the given columns.
	Copy(ctx context.Context, table *schema.Table, columns []schema.Column, load *target.Load) (rows int64, err error)
	// PrepareScratch readies the filled scratch table for joins on its key, a list of expressions.
	PrepareScratch(ctx context.Context, key string) error
	// Finish does what must follow the rows, such as moving sequences.
	Finish(ctx context.Context, load *target.Load) (warnings []string, err error)
	// Sweep drops the job's staging tables.
	Sweep(ctx context.Context, claim job.Claim) error
}

// Merger is a [Tx] that can update and insert in one pass over the scratch table.
type Merger interface {
	// Merge does nothing, and returns false, where one pass could differ from updating and then inserting in order.
	Merge(ctx context.Context, load *target.Load, clauses MergeClauses) (counts job.Counts, done bool, err error)
}

// MergeClauses are the parts of an upsert, over the target t and the scratch table s.
type MergeClauses struct{ Matches, Differs, Assignments, Values string }

// Stager is an [Engine] that fills a new table faster outside the publishing transaction.
type Stager interface {
	// WorthStaging reports whether the load is large enough.
	WorthStaging(load *target.Load) bool
	// CreateStaging makes an empty, keyless table of the load's shape, under a name that Sweep finds.
	CreateStaging(ctx context.Context, tx Tx, load *target.Load) (Staging, error)
}

// Staging is a table that no one else knows of yet.
type Staging interface {
	// Fill copies all the load's rows in.
	Fill(ctx context.Context) error
	// Promote makes it the load's table.
	Promote(ctx context.Context, tx Tx) error
}

// Scratch is the temporary table in which rows are compared.
const Scratch = schema.OwnPrefix + "rows"

// DataError is the database refusing some row.
type DataError struct {
	Reason string
	// Conflict means that a unique key is taken.
	Conflict bool
	// Row counts from 1 through the rows that were being copied. It is zero if unknown.
	Row int64
}

func (e *DataError) Error() string { return "the database refused the rows: " + e.Reason }

// Quote spells a name for SQL.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteAll spells a list of names.
func QuoteAll(names []string) string { return Join(names, ", ", Quote) }

// ColumnList spells the columns' names.
func ColumnList(columns []schema.Column) string {
	return Join(columns, ", ", func(c schema.Column) string { return Quote(c.Name) })
}

// Join spells each item, with a separator between them.
func Join[T any](items []T, separator string, spell func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = spell(item)
	}
	return strings.Join(parts, separator)
}
