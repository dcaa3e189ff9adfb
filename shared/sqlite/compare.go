package sqlite

import (
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"sync"

	modernc "modernc.org/sqlite"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
)

// SQLite compares dates, UUIDs and long decimals as text, and other programs spell them in other
// ways. The SQL function hoist_canonical(kind, value) gives each such value one spelling.
const canonicalFunction = "hoist_canonical"

// noAffinity is the base of a column that stores whatever it is given.
const noAffinity = "ANY"

func init() { modernc.MustRegisterDeterministicScalarFunction(canonicalFunction, 2, canonical) }

func canonical(_ *modernc.FunctionContext, args []driver.Value) (driver.Value, error) {
	kind := schema.Kind(args[0].(string))
	switch value := args[1].(type) {
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	case string:
		if kind == schema.Decimal && strings.Contains(value, ".") && !strings.ContainsAny(value, "eE") {
			return strings.TrimSuffix(strings.TrimRight(value, "0"), "."), nil
		}
		if kind != schema.Text && kind != schema.Decimal {
			return respell(kind, value), nil
		}
	}
	return args[1], nil
}

var encoders sync.Pool

// respell leaves a value that is not of the kind as it is.
func respell(kind schema.Kind, text string) string {
	byKind, _ := encoders.Get().(map[schema.Kind]*cell.Encoder)
	if byKind == nil {
		byKind = map[schema.Kind]*cell.Encoder{}
	}
	defer encoders.Put(byKind)
	t := schema.Type{Kind: kind}
	if byKind[kind] == nil {
		byKind[kind] = cell.NewEncoder(cell.Reading{Type: t, Unsure: true}, true, cell.Rules{})
	}
	var row cell.Row
	if byKind[kind].Append(&row, &cell.Value{Bytes: []byte(text)}) != 0 {
		return text
	}
	return string(rowfile.AppendText(nil, t, rowfile.Payload(row.Bytes)))
}

func (*engine) Comparable(value string, c schema.Column) string {
	switch c.Type.Kind {
	case schema.Date, schema.Time, schema.Timestamp, schema.TimestampTZ, schema.UUID:
	case schema.Decimal:
		if c.Type.Short {
			return value
		}
	default:
		// A column without affinity may hold as a number what the file gives as text.
		if c.Native.Base != noAffinity {
			return value + collate(c)
		}
	}
	return fmt.Sprintf("%s('%s', %s)%s", canonicalFunction, c.Type.Kind, value, collate(c))
}

func collate(c schema.Column) string {
	if c.Native.Collation == "" {
		return ""
	}
	return " COLLATE " + sqltarget.Quote(c.Native.Collation)
}

func (e *engine) Differs(a, b string, c schema.Column) string {
	c.Native.Collation = "BINARY"
	return fmt.Sprintf("(%s COLLATE BINARY IS NOT %s AND %s IS NOT %s)", a, b, e.Comparable(a, c), e.Comparable(b, c))
}

// Among uses IN, for which SQLite builds an index if there is none, inside CASE, which spares it the search for NULLs.
func (*engine) Among(incoming, stored, table string) string {
	return fmt.Sprintf("CASE WHEN (%s) IN (SELECT %s FROM %s AS t) THEN 1 ELSE 0 END", incoming, stored, table)
}
