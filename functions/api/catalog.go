package api

import (
	"context"

	"github.com/hoist-data/hoist/shared/catalog"
)

// NewSchema names a schema to create.
type NewSchema struct {
	Schema string `json:"schema"`
}

func (a *API) addCatalog(r router) {
	route(r, "list-tables", "GET /v1/catalog/{name}", "List a connection's schemas and tables", func(ctx context.Context, in *named) (*reply[catalog.Contents], error) {
		return answer(a.Service.Contents(ctx, in.Name))
	})
	route(r, "create-schema", "POST /v1/catalog/{name}", "Create a schema, unless it exists", func(ctx context.Context, in *saving[NewSchema]) (*reply[NewSchema], error) {
		return answer(in.Body, a.Service.CreateSchema(ctx, in.Name, in.Body.Schema))
	})
	route(r, "get-table", "GET /v1/catalog/{name}/{table}", "Show a table's columns, keys and a few rows", func(ctx context.Context, in *struct {
		Name  string `path:"name"`
		Table string `path:"table" doc:"name or schema.name"`
	}) (*reply[catalog.Table], error) {
		return answer(a.Service.Table(ctx, in.Name, in.Table))
	})
}
