package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/sqltarget"
)

func (e *engine) CheckLedger(ctx context.Context, claim job.Claim) error {
	ledger := sqltarget.LedgerName(claim)
	var exists, allowed, readOnly bool
	var role string
	err := e.pool.QueryRow(ctx, `SELECT l IS NOT NULL, CASE
			WHEN s IS NULL THEN has_database_privilege(current_database(), 'CREATE')
			WHEN l IS NULL THEN has_schema_privilege(s, 'CREATE') AND has_schema_privilege(s, 'USAGE')
			ELSE has_schema_privilege(s, 'USAGE') AND has_table_privilege(l, 'SELECT') AND has_table_privilege(l, 'INSERT')
				AND has_table_privilege(l, 'UPDATE') AND has_table_privilege(l, 'DELETE') END,
			current_setting('transaction_read_only')::bool, current_user
		FROM (SELECT s::oid, (SELECT oid FROM pg_class WHERE relname = $2 AND relnamespace = s) AS l FROM to_regnamespace($1) s) found`,
		sqltarget.Quote(ledger.Schema), ledger.Table).Scan(&exists, &allowed, &readOnly, &role)
	switch {
	case readOnly:
		return errors.New("the database is read-only for this connection")
	case err != nil || allowed:
		return classify(err)
	}
	remedy := fmt.Sprintf("GRANT USAGE ON SCHEMA %[1]s TO %[2]s;\nGRANT SELECT, INSERT, UPDATE, DELETE ON %[3]s TO %[2]s;",
		sqltarget.Quote(ledger.Schema), sqltarget.Quote(role), e.Name(ledger))
	if !exists {
		remedy = fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s;\nCREATE TABLE %s %s;\n%s", sqltarget.Quote(ledger.Schema), e.Name(ledger), sqltarget.LedgerColumns, remedy)
	}
	return fmt.Errorf("role %s cannot write %s, the ledger that makes each load happen once. Name another schema with --ledger-schema, or have an administrator run:\n%s",
		role, ledger, remedy)
}
