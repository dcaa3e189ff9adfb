package postgres

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
)

const moneyOID = 790

// builtinType returns the limits of a type that Hoist encodes itself, and the type that holds its encoding.
func builtinType(id uint32, modifier int32) (t schema.Type, base string, ok bool) {
	// A length or precision is stored with the size of a header added.
	size := int(max(modifier-4, 0))
	coarseness := 0
	if modifier >= 0 {
		coarseness = 6 - int(modifier)
	}
	switch id {
	case pgtype.BoolOID:
		t = schema.Type{Kind: schema.Boolean}
	case pgtype.Int2OID:
		t = schema.Type{Kind: schema.Integer, Bits: 16}
	case pgtype.Int4OID:
		t = schema.Type{Kind: schema.Integer, Bits: 32}
	case pgtype.Int8OID:
		t = schema.Type{Kind: schema.Integer}
	case pgtype.Float4OID:
		t = schema.Type{Kind: schema.Float, Bits: 32}
	case pgtype.Float8OID:
		t = schema.Type{Kind: schema.Float}
	case pgtype.NumericOID: // The scale is the low 11 bits, signed.
		return schema.Type{Kind: schema.Decimal, Precision: size >> 16, Scale: (size&0x7ff ^ 1024) - 1024}, "numeric", true
	case moneyOID:
		return schema.Type{Kind: schema.Decimal, Precision: 19, Scale: 2}, "numeric", true
	case pgtype.TextOID, pgtype.VarcharOID:
		return schema.Type{Kind: schema.Text, Length: size}, "text", true
	case pgtype.BPCharOID:
		return schema.Type{Kind: schema.Text, Length: size}, "bpchar", true
	case pgtype.DateOID:
		t = schema.Type{Kind: schema.Date}
	case pgtype.TimeOID:
		t = schema.Type{Kind: schema.Time, Coarseness: coarseness}
	case pgtype.TimestampOID:
		t = schema.Type{Kind: schema.Timestamp, Coarseness: coarseness}
	case pgtype.TimestamptzOID:
		t = schema.Type{Kind: schema.TimestampTZ, Coarseness: coarseness}
	case pgtype.UUIDOID:
		t = schema.Type{Kind: schema.UUID}
	case pgtype.JSONOID:
		t = schema.Type{Kind: schema.JSON}
	case pgtype.JSONBOID:
		t = schema.Type{Kind: schema.JSON, Parsed: true}
	default:
		return t, "", false
	}
	return t, typeName(t), true
}

func typeName(t schema.Type) string {
	switch {
	case t.Kind == schema.Integer && t.Bits == 0:
		return "bigint"
	case t.Length > 0:
		return fmt.Sprintf("varchar(%d)", t.Length)
	}
	// Hoist's other spellings are also PostgreSQL's.
	return t.String()
}

// literal reads the same whatever standard_conforming_strings is.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

func columnDefinition(c schema.Column) string {
	definition := sqltarget.Quote(c.Name) + " " + typeName(c.Type)
	if c.NotNull {
		definition += " NOT NULL"
	}
	switch {
	case c.Default == nil:
	case !c.Default.Now:
		definition += " DEFAULT " + literal(c.Default.Literal)
	case c.Type.Kind == schema.TimestampTZ:
		definition += " DEFAULT now()"
	default:
		definition += " DEFAULT (now() AT TIME ZONE 'UTC')"
	}
	return definition
}

// scratchDefinition has the column's encoding and collation, and none of its rules.
func scratchDefinition(c schema.Column) string {
	holder := cmp.Or(c.Native.Base, typeName(c.Type))
	if c.Native.Converted && c.Type.Kind != schema.Decimal {
		holder = "text"
	}
	if c.Native.Collation != "" {
		holder += " COLLATE " + c.Native.Collation
	}
	return sqltarget.Quote(c.Name) + " " + holder
}

func (*engine) Name(name schema.TableName) string {
	if name.Schema == "" {
		return sqltarget.Quote(name.Table)
	}
	return sqltarget.Quote(name.Schema) + "." + sqltarget.Quote(name.Table)
}

func (*engine) Insert(table string, columns []schema.Column) string {
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE", table, sqltarget.ColumnList(columns))
}

func (*engine) Update(table string) string { return "UPDATE " + table }

func (*engine) Value(scratch string, c schema.Column) string {
	if !c.Native.Cast {
		return scratch
	}
	value := fmt.Sprintf("%s::%s", scratch, c.Native.Type)
	if c.Type.Kind != schema.Opaque || c.Native.Type == c.Native.Base {
		return value
	}
	// A cast to bit(4) or interval(0) cuts and rounds without a word. Reading the message as a number raises it.
	return fmt.Sprintf("CASE WHEN %[1]s::text IS NOT DISTINCT FROM %[2]s::%[3]s::text THEN %[1]s "+
		"WHEN (%[2]s || ' would be cut or rounded')::int = 0 THEN NULL END::%[4]s", value, scratch, c.Native.Base, c.Native.Type)
}

func (*engine) Differs(a, b string, c schema.Column) string {
	switch c.Type.Kind {
	case schema.Text, schema.JSON, schema.Array, schema.Opaque:
		return fmt.Sprintf(`(%s)::text COLLATE "C" IS DISTINCT FROM (%s)::text COLLATE "C"`, a, b)
	}
	return a + " IS DISTINCT FROM " + b
}
