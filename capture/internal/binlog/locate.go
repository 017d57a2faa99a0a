package binlog

import (
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// Locate turns a Startup into a position.
func (c Client) Locate(ctx context.Context, conn *mysqlconn.Conn, s Startup) (source.Position, error) {
	names, sizes, err := source.Files(conn)
	if err != nil {
		return source.Position{}, err
	}
	switch s.Mode {
	case Earliest:
		return c.startOf(names[0]), nil
	case AfterGTIDs:
		return source.Position{GTIDs: &s.gtids}, s.checkGTIDs(c.Server, "source.startup")
	case AtOffset:
		if i := slices.Index(names, s.file); i < 0 || s.offset > sizes[i] {
			return source.Position{}, config.Errorf("source.startup is %s:%d, which SHOW BINARY LOGS does not have: choose a place from %s to %s:%d",
				s.file, s.offset, names[0], names[len(names)-1], sizes[len(sizes)-1])
		}
		// Reading up to the offset finds its GTIDs, and the next transaction if it lies inside one.
		at := source.PointAt(s.file, s.offset)
		return c.scan(ctx, conn, c.startOf(s.file), func(t *Tracker) bool { return !t.Point().Before(at) })
	case AtTime:
		return c.locateTime(ctx, conn, names, s.time)
	default:
		return c.head(conn)
	}
}

func (c Client) startOf(file string) source.Position {
	return source.Position{Server: c.Server.UUID, File: file, Offset: firstOffset}
}

// locateTime finds the first transaction that committed at or after a time. It reads from the last file created before then.
func (c Client) locateTime(ctx context.Context, conn *mysqlconn.Conn, files []string, at time.Time) (source.Position, error) {
	for _, file := range slices.Backward(files) {
		start, err := c.scan(ctx, conn, c.startOf(file), func(*Tracker) bool { return true }) // only for the time of creation
		if err != nil {
			return source.Position{}, err
		}
		if int64(start.FileCreated) < at.Unix() {
			return c.scan(ctx, conn, start, func(t *Tracker) bool { return t.InTxn && t.Txn.CommitMicros >= at.UnixMicro() })
		}
	}
	if purged := source.PointAt(files[0], 0).File > 1; purged {
		return source.Position{}, config.Errorf("source.startup is %s, before the oldest binlog that MySQL still has: choose a later time, or initial",
			at.Format(time.RFC3339))
	}
	return c.startOf(files[0]), nil
}

// head returns the end of the binlog. Its offset and its GTIDs are the same place only
// if no commit was under way while they were read. Otherwise it has the GTIDs alone.
func (c Client) head(conn *mysqlconn.Conn) (source.Position, error) {
	var low source.LowMark
	var err error
	if c.Server.MariaDB { // its GTIDs count from when they are logged, so there is nothing to wait for
		low.Head, err = c.Server.Head(conn)
	} else {
		low, err = c.Server.LowMark(conn)
	}
	if err != nil {
		return source.Position{}, err
	}
	head, err := c.Server.Head(conn)
	if c.Server.GTIDs && (low.Committing > 0 || head.Point() != low.Head.Point()) {
		head = source.Position{GTIDs: head.GTIDs}
	}
	return head, err
}

// scan reads from a position until found says so, or to the end of the binlog.
func (c Client) scan(ctx context.Context, conn *mysqlconn.Conn, from source.Position, found func(*Tracker) bool) (source.Position, error) {
	head, err := c.Server.Head(conn)
	if err != nil {
		return source.Position{}, err
	}
	end := head.Point()
	stream, tracker, err := c.dump(ctx, from)
	if err != nil {
		return source.Position{}, err
	}
	defer stream.Close()
	for !found(tracker) && tracker.Point().Before(end) {
		stream.batch.bytes = stream.batch.bytes[:0] // no event is kept
		event, err := stream.read()
		if err != nil {
			return source.Position{}, err
		}
		last, err := tracker.Enter(&event)
		if err != nil {
			return source.Position{}, err
		}
		if last || event.Type == replication.TRANSACTION_PAYLOAD_EVENT { // which holds the rest of its transaction
			tracker.Commit(&event)
		}
	}
	return tracker.Position(), nil
}
