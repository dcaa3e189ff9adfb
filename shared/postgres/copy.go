package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/sqltarget"
	"github.com/hoist-data/hoist/shared/target"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"

	// Below stageFrom bytes, more connections cost more than they save.
	stageFrom = 4 << 20
	// walBuffers is the usual size of the server's buffer for its log.
	walBuffers = 16 << 20
	// More connections than this only contend for the table's end.
	maxStagingConnections = 4
)

func copyIn(ctx context.Context, conn *pgconn.PgConn, table string, columns []schema.Column, rows *target.PartReader) (int64, error) {
	defer rows.Close()
	tag, err := conn.CopyFrom(ctx, io.MultiReader(strings.NewReader(copyHeader), rows, strings.NewReader(copyTrailer)),
		fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", table, sqltarget.ColumnList(columns)))
	if readErr := rows.Err(); readErr != nil {
		return 0, readErr
	}
	return tag.RowsAffected(), classify(err)
}

func (t *transaction) Copy(ctx context.Context, table string, columns []schema.Column, load *target.Load) (int64, error) {
	if _, bytes := load.Size(); table != sqltarget.Scratch && bytes >= walBuffers {
		defer t.wakeLogWriter(ctx)()
	}
	return copyIn(ctx, t.tx.Conn().PgConn(), table, columns, load.AllParts(ctx))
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

func (*engine) WorthStaging(load *target.Load) bool {
	_, bytes := load.Size()
	return bytes >= stageFrom && len(load.Parts) > 1
}

func stagingPrefix(jobID string) string { return "_hoist_" + jobID + "_" }

func (*engine) CreateStaging(ctx context.Context, tx sqltarget.Tx, load *target.Load) (schema.TableName, error) {
	name := schema.TableName{Schema: load.Table.Name.Schema, Table: stagingPrefix(load.Claim.Job) + job.NewID()}
	return name, tx.(*transaction).createBare(ctx, name, load.Table.Columns)
}

func (e *engine) FillStaging(ctx context.Context, staging schema.TableName, load *target.Load) (int64, error) {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan *target.PartReader, len(load.Parts))
	for _, part := range load.EachPart(ctx) {
		queue <- part
	}
	close(queue)
	var copied atomic.Int64
	var turnedAway atomic.Pointer[error]
	for range min(max(runtime.NumCPU(), 2), maxStagingConnections, len(load.Parts)) {
		group.Go(func() error {
			conn, err := e.pool.Acquire(ctx)
			if err != nil {
				// The connections that the server does allow take over this one's parts.
				turnedAway.Store(&err)
				return nil
			}
			defer conn.Release()
			// A COPY for each part is a fifth faster than one for all: it never outgrows its ring of
			// buffers, and one connection flushes the log while the others go on.
			for part := range queue {
				n, err := copyIn(ctx, conn.Conn().PgConn(), e.Name(staging), load.Columns, part)
				if err != nil {
					return err
				}
				copied.Add(n)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	rows, _ := load.Size()
	switch {
	case copied.Load() == rows:
		return rows, nil
	case turnedAway.Load() != nil:
		return 0, classify(*turnedAway.Load())
	}
	return 0, rowfile.ErrDamaged
}

func (e *engine) Promote(ctx context.Context, tx sqltarget.Tx, staging schema.TableName, table schema.Table) error {
	rename := fmt.Sprintf("ALTER TABLE %s RENAME TO %s", e.Name(staging), sqltarget.Quote(table.Name.Table))
	return lostRace(tx.(*transaction).run(ctx, append([]string{rename}, e.completions(table)...)...))
}

func (t *transaction) Sweep(ctx context.Context, claim job.Claim) error {
	prefix := stagingPrefix(claim.Job)
	rows, _ := t.tx.Query(ctx, "SELECT 'DROP TABLE IF EXISTS ' || oid::regclass FROM pg_class WHERE relname > $1 AND relname < $2 AND relkind = 'r'", prefix, prefix+"~")
	drops, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return errors.Join(classify(err), t.run(ctx, drops...))
}
