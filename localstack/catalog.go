package localstack

import (
	"context"
	"fmt"

	"github.com/hoist-data/hoist/functions/api"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/target"
)

const sampleRows = 5

func (s *Stack) database(ctx context.Context, connection string) (target.Target, error) {
	address, err := s.connections.Address(ctx, connection)
	if err != nil {
		return nil, err
	}
	return s.Env.Targets.Get(address)
}

// unanswered passes on what the database said, which is the caller's to mend.
func unanswered(err error) error {
	if err == nil {
		return nil
	}
	return &record.ConflictError{Reason: err.Error()}
}

// Tables implements [api.Manager].
func (s *Stack) Tables(ctx context.Context, connection string) ([]schema.TableName, error) {
	database, err := s.database(ctx, connection)
	if err != nil {
		return nil, err
	}
	names, err := database.Tables(ctx)
	return names, unanswered(err)
}

// Table implements [api.Manager].
func (s *Stack) Table(ctx context.Context, connection, table string) (api.Table, error) {
	name, err := schema.ParseTableName(table)
	if err != nil {
		return api.Table{}, record.Invalid(err)
	}
	database, err := s.database(ctx, connection)
	if err != nil {
		return api.Table{}, err
	}
	found, err := database.Inspect(ctx, name)
	if err != nil {
		return api.Table{}, unanswered(err)
	}
	if found.Table == nil {
		return api.Table{}, fmt.Errorf("table %s: %w", found.Name, record.ErrNotFound)
	}
	rows, err := database.Sample(ctx, found.Table, sampleRows)
	return api.NewTable(found.Table, rows), unanswered(err)
}
