package sqlitestate

import (
	"context"
	"database/sql"
	"errors"
)

const selectRecord = "SELECT document FROM records WHERE kind = ? AND key = ?"

func scanDocument(row *sql.Row) (document []byte, err error) {
	if err = row.Scan(&document); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return document, err
}

// GetRecord implements [record.Store].
func (s *Store) GetRecord(ctx context.Context, kind, key string) ([]byte, error) {
	return scanDocument(s.db.QueryRowContext(ctx, selectRecord, kind, key))
}

// UpdateRecord implements [record.Store].
func (s *Store) UpdateRecord(ctx context.Context, kind, key string, change func([]byte) ([]byte, error)) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	document, err := scanDocument(tx.QueryRowContext(ctx, selectRecord, kind, key))
	if err == nil {
		document, err = change(document)
	}
	switch {
	case err != nil:
	case document == nil:
		_, err = tx.ExecContext(ctx, "DELETE FROM records WHERE kind = ? AND key = ?", kind, key)
	default:
		_, err = tx.ExecContext(ctx, "REPLACE INTO records VALUES (?, ?, ?)", kind, key, string(document))
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// ListRecords implements [record.Store].
func (s *Store) ListRecords(ctx context.Context, kind string) (documents [][]byte, err error) {
	rows, err := s.db.QueryContext(ctx, "SELECT document FROM records WHERE kind = ? ORDER BY key", kind)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var document []byte
		if err := rows.Scan(&document); err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, rows.Err()
}
