package postgres

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
	"github.com/hoist-data/hoist/shared/target"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"

	// walBuffers is the usual size of the server's buffer for its log.
	walBuffers = 16 << 20
)

func copyStatement(table string, columns []schema.Column) string {
	return fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", table, sqltarget.ColumnList(columns))
}

func copyIn(ctx context.Context, conn *pgconn.PgConn, statement string, rows *target.PartReader) (int64, error) {
	defer rows.Close()
	tag, err := conn.CopyFrom(ctx, io.MultiReader(strings.NewReader(copyHeader), rows, strings.NewReader(copyTrailer)), statement)
	if readErr := rows.Err(); readErr != nil {
		return 0, readErr
	}
	return tag.RowsAffected(), classify(err)
}

func (t *transaction) Copy(ctx context.Context, table *schema.Table, columns []schema.Column, load *target.Load) (int64, error) {
	if _, bytes := load.Size(); bytes >= walBuffers && t.stopWaking == nil {
		t.stopWaking = t.wakeLogWriter(ctx)
	}
	statement := copyStatement(t.Name(table.Name), columns)
	if t.screening {
		// A volatile condition has rows stored one by one, so an error names its own row and not a batch's last.
		statement += " WHERE random() >= 0"
	}
	return copyIn(ctx, t.tx.Conn().PgConn(), statement, load.AllParts(ctx))
}

// wakeLogWriter has the server's log writer flush in the background until stop is called. Left alone it
// sleeps for 200 ms, long enough for COPY to fill the log's buffers and wait on the disk itself. An
// asynchronous commit wakes it, so this commits empty transactions. Failing only costs speed.
func (e *engine) wakeLogWriter(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(25 * time.Millisecond):
			}
			if _, err := e.pool.Exec(ctx, "SET LOCAL synchronous_commit = off; SELECT txid_current()"); err != nil {
				return
			}
		}
	}()
	return func() { close(done) }
}
