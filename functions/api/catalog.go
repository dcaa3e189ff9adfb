package api

import (
	"context"

	"github.com/hoist-data/hoist/shared/schema"
)

// TableList holds a connection's tables.
type TableList struct {
	Tables []schema.TableName `json:"tables"`
}

// Table is a table as the catalog shows it.
type Table struct {
	Name       schema.TableName `json:"name"`
	Columns    []Column         `json:"columns"`
	PrimaryKey []string         `json:"primary_key,omitempty"`
	Unique     [][]string       `json:"unique,omitempty"`
	Rows       [][]*string      `json:"rows" doc:"A few rows as text, with long values cut."`
}

// Column is one of a [Table]'s.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type" doc:"As the database spells it."`
	Required bool   `json:"required" doc:"A load must give it a value."`
}

// NewTable describes a table and a sample of its rows.
func NewTable(table *schema.Table, rows [][]*string) Table {
	shown := Table{Name: table.Name, PrimaryKey: table.PrimaryKey, Unique: table.Unique, Rows: append([][]*string{}, rows...)}
	for _, c := range table.Columns {
		shown.Columns = append(shown.Columns, Column{Name: c.Name, Type: c.Native.Type, Required: c.Required()})
	}
	return shown
}

func (a *API) addCatalog(r router) {
	route(r, "list-tables", "GET /v1/catalog/{name}", "List a connection's tables", func(ctx context.Context, in *named) (*reply[TableList], error) {
		tables, err := a.Service.Tables(ctx, in.Name)
		return answer(TableList{append([]schema.TableName{}, tables...)}, err)
	})
	route(r, "get-table", "GET /v1/catalog/{name}/{table}", "Show a table's columns, keys and a few rows", func(ctx context.Context, in *struct {
		Name  string `path:"name"`
		Table string `path:"table" doc:"name or schema.name"`
	}) (*reply[Table], error) {
		return answer(a.Service.Table(ctx, in.Name, in.Table))
	})
}
