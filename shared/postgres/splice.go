package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/hoist-data/hoist/shared/target"
)

const frameBytes = 256 << 10

// spliceIn is copyIn for when the cores are the limit: the kernel sends the work files itself, which
// saves copying them twice. It reads nothing until it has sent all, so the table must have no trigger that could talk.
func spliceIn(ctx context.Context, conn *pgconn.PgConn, statement string, rows *target.PartReader) (int64, error) {
	defer rows.Close()
	if err := sendFrames(ctx, conn, statement, rows); err != nil {
		// The connection is in the middle of a message.
		_ = conn.Conn().Close()
		_ = conn.Close(ctx)
		return 0, cmp.Or(rows.Err(), ctx.Err(), classify(err))
	}
	var tag pgconn.CommandTag
	var refusal error
	for {
		message, err := conn.ReceiveMessage(ctx)
		switch message := message.(type) {
		case nil:
			_ = conn.Close(ctx)
			return 0, classify(err)
		case *pgproto3.CommandComplete:
			tag = pgconn.NewCommandTag(string(message.CommandTag))
		case *pgproto3.ErrorResponse:
			refusal = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			return tag.RowsAffected(), classify(refusal)
		}
	}
}

func sendFrames(ctx context.Context, conn *pgconn.PgConn, statement string, rows *target.PartReader) error {
	socket, frontend := conn.Conn(), conn.Frontend()
	defer context.AfterFunc(ctx, func() { _ = socket.SetWriteDeadline(time.Now()) })()
	frontend.SendQuery(&pgproto3.Query{String: statement})
	frontend.Send(&pgproto3.CopyData{Data: []byte(copyHeader)})
	if err := frontend.Flush(); err != nil {
		return err
	}
	err := rows.Splice(frameBytes, func(piece io.Reader, size int64) error {
		const copyData, lengthBytes = 'd', 4
		if _, err := socket.Write(binary.BigEndian.AppendUint32([]byte{copyData}, uint32(size+lengthBytes))); err != nil {
			return err
		}
		_, err := io.CopyN(socket, piece, size)
		return err
	})
	frontend.Send(&pgproto3.CopyData{Data: []byte(copyTrailer)})
	frontend.Send(&pgproto3.CopyDone{})
	if err != nil {
		return err
	}
	return frontend.Flush()
}
