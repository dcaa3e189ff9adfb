package sqlite

import (
	"fmt"
	"strings"

	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
)

// textSuffix gives a type text affinity, so SQLite never turns its values into floats.
const textSuffix = "_TEXT"

func typeName(t schema.Type) string {
	name, size, sized := strings.Cut(strings.ToUpper(t.String()), "(")
	switch {
	case t.Kind == schema.Float:
		return "REAL"
	case t.Kind == schema.JSON:
		return "JSON" + textSuffix
	case t.Kind == schema.Decimal && !t.Short:
		name += textSuffix
	case t.Length > 0:
		name = "VARCHAR"
	}
	if sized {
		return name + "(" + size
	}
	return name
}

// strictTypeName is for a STRICT table, which knows only how values are stored.
func strictTypeName(t schema.Type) string {
	switch {
	case t.Kind == schema.Integer || t.Kind == schema.Boolean:
		return "INTEGER"
	case t.Kind == schema.Float || t.Short:
		return "ANY"
	}
	return "TEXT"
}

// typeOf reads a declared type by its name where Hoist knows that, and otherwise by SQLite's rules of affinity.
func typeOf(declared string) schema.Type {
	upper := strings.ToUpper(declared)
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(upper, part) {
				return true
			}
		}
		return false
	}
	keepsText := has("CHAR", "CLOB", "TEXT", "BLOB") || upper == "" || upper == "ANY"
	t, err := schema.ParseType(strings.Replace(upper, textSuffix, "", 1))
	switch {
	case has("INT") && !has("INTERVAL", "POINT") && err != nil:
		return schema.Type{Kind: schema.Integer}
	case t.Kind == schema.Float || err != nil && !keepsText && has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite's own rule.
		return schema.Type{Kind: schema.Float}
	case err != nil:
		return schema.Type{Kind: schema.Text, Numeric: !keepsText}
	case t.Kind == schema.Decimal:
		t.Short = !keepsText
	case t.Kind == schema.JSON:
		t.Parsed, t.Numeric = false, !keepsText
	}
	return t
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// comment keeps a description in the table's stored definition, as SQLite has no other place for one.
func comment(text string) string {
	if text == "" {
		return ""
	}
	return " /* " + strings.NewReplacer("*/", "* /", "\x00", "").Replace(text) + " */"
}

func columnDefinition(c schema.Column) string {
	definition := sqltarget.Quote(c.Name) + " " + typeName(c.Type)
	if c.NotNull {
		definition += " NOT NULL"
	}
	switch {
	case c.Default == nil:
	case c.Type.Kind == schema.Boolean:
		definition += " DEFAULT " + c.Default.Literal
	case !c.Default.Now:
		definition += " DEFAULT " + literal(c.Default.Literal)
	case c.Type.Kind == schema.Date:
		definition += " DEFAULT CURRENT_DATE"
	case c.Type.Kind == schema.TimestampTZ:
		definition += " DEFAULT (CURRENT_TIMESTAMP || '+00:00')"
	default:
		definition += " DEFAULT CURRENT_TIMESTAMP"
	}
	return definition + comment(c.Description)
}

// scratchDefinition gives the column the affinity of its target, so their values compare as they are stored.
func scratchDefinition(c schema.Column) string {
	declared := typeName(c.Type)
	if c.Type.Numeric {
		declared = "NUMERIC"
	}
	return sqltarget.Quote(c.Name) + " " + declared
}

// Name leaves out the ledger's schema, which a file does not have.
func (*engine) Name(name schema.TableName) string { return sqltarget.Quote(name.Table) }

// overrule is only for the tables that need it, as it overrules their triggers' statements too.
func overrule(table *schema.Table) string {
	if table.ResolvesConflicts {
		return " OR ABORT"
	}
	return ""
}

func (e *engine) Insert(table *schema.Table, columns []schema.Column) string {
	return fmt.Sprintf("INSERT%s INTO %s (%s)", overrule(table), e.Name(table.Name), sqltarget.ColumnList(columns))
}

func (e *engine) Update(table *schema.Table) string {
	return "UPDATE" + overrule(table) + " " + e.Name(table.Name)
}

func (*engine) Value(scratch string, _ schema.Column) string { return scratch }
