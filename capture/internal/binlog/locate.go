package binlog

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// Startup says where a new job begins.
type Startup struct {
	Mode   Mode
	gtids  string
	file   string
	offset int64
	time   time.Time
}

// Mode is a kind of Startup.
type Mode string

// The modes. Only the first two take a snapshot.
const (
	Initial      Mode = "initial"
	SnapshotOnly Mode = "snapshot_only"
	Latest       Mode = "latest"
	Earliest     Mode = "earliest"
	AfterGTIDs   Mode = "gtids"
	AtOffset     Mode = "offset"
	AtTime       Mode = "time"
)

var fileAndOffset = regexp.MustCompile(`^([^:\s]+\.[0-9]+):([0-9]{1,18})$`)

// UnmarshalText parses the value of source.startup.
func (s *Startup) UnmarshalText(raw []byte) (err error) {
	text := strings.TrimSpace(string(raw))
	if config.Choose(&s.Mode, []byte(strings.ReplaceAll(text, "-", "_")), Initial, SnapshotOnly, Latest, Earliest) == nil {
		return nil
	}
	if match := fileAndOffset.FindStringSubmatch(text); match != nil {
		s.Mode, s.file = AtOffset, match[1]
		s.offset, err = strconv.ParseInt(match[2], 10, 64)
		return err
	}
	if s.time, err = time.Parse(time.RFC3339, strings.ToUpper(text)); err == nil {
		s.Mode = AtTime
		return nil
	}
	if set, err := parseGTIDs(text); err == nil && text != "" {
		s.Mode, s.gtids = AfterGTIDs, set.String()
		return nil
	}
	if last, err := parseDomains(text); err == nil && len(last) > 0 {
		s.Mode, s.gtids = AfterGTIDs, last.String()
		return nil
	}
	return fmt.Errorf("is %q: choose initial, snapshot_only, latest, earliest, a GTID set, "+
		"a position such as binlog.000003:1234, or a time such as 2027-01-31T08:00:00Z", text)
}

// Snapshots reports whether the job begins with the rows that its tables hold.
func (s Startup) Snapshots() bool { return s.Mode == Initial || s.Mode == SnapshotOnly }

// checkGTIDs refuses GTIDs that the server cannot have. what names the setting.
func (s Startup) checkGTIDs(server *source.Server, what string) error {
	switch {
	case ownGTIDs(server, s.gtids):
		return nil
	case server.MariaDB:
		return config.Errorf("%s is a GTID set of MySQL, but the source is MariaDB: use its @@gtid_binlog_pos, such as 0-1-100", what)
	case server.GTIDs:
		return config.Errorf("%s is a GTID position of MariaDB, but the source is MySQL: use its @@gtid_executed", what)
	}
	return config.Errorf("%s is a GTID set, but MySQL has gtid_mode off: use a file position or a time", what)
}

// Locate turns a Startup into a position.
func (c Client) Locate(ctx context.Context, conn *mysqlconn.Conn, s Startup) (source.Position, error) {
	names, sizes, err := source.Files(conn)
	if err != nil {
		return source.Position{}, err
	}
	startOf := func(file string) source.Position {
		return source.Position{Server: c.Server.UUID, File: file, Offset: firstOffset}
	}
	switch s.Mode {
	case Earliest:
		return startOf(names[0]), nil
	case AfterGTIDs:
		return source.Position{GTIDs: &s.gtids}, s.checkGTIDs(c.Server, "source.startup")
	case AtOffset:
		if i := slices.Index(names, s.file); i < 0 || s.offset > sizes[i] {
			return source.Position{}, config.Errorf("source.startup is %s:%d, which SHOW BINARY LOGS does not have: choose a place from %s to %s:%d",
				s.file, s.offset, names[0], names[len(names)-1], sizes[len(sizes)-1])
		}
		// Reading up to the offset finds its GTIDs, and the next transaction if it lies inside one.
		at := source.PointAt(s.file, s.offset)
		return c.scan(ctx, conn, startOf(s.file), func(t *Tracker) bool { return !t.Point().Before(at) })
	case AtTime:
		for _, file := range slices.Backward(names) {
			first, err := c.scan(ctx, conn, startOf(file), func(*Tracker) bool { return true })
			if err != nil {
				return first, err
			}
			if int64(first.FileCreated) < s.time.Unix() {
				return c.scan(ctx, conn, first, func(t *Tracker) bool { return t.InTxn && t.Txn.CommitMicros >= s.time.UnixMicro() })
			}
		}
		if source.PointAt(names[0], 0).File > 1 {
			return source.Position{}, config.Errorf("source.startup is %s, before the oldest binlog that MySQL still has: choose a later time, or initial",
				s.time.Format(time.RFC3339))
		}
		return startOf(names[0]), nil
	default:
		return c.head(conn)
	}
}

// head returns the end of the binlog. With GTIDs, its offset and its set agree only if nothing committed meanwhile.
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
		return head, err
	}
	end := head.Point()
	stream, tracker, err := c.dump(ctx, from, false)
	if err != nil {
		return head, err
	}
	defer stream.Close()
	for !found(tracker) && tracker.Point().Before(end) {
		stream.batch.bytes = stream.batch.bytes[:0]
		event, err := stream.read()
		if err != nil {
			return head, err
		}
		last, err := tracker.Enter(&event)
		if err != nil {
			return head, err
		}
		if last || event.Type == replication.TRANSACTION_PAYLOAD_EVENT {
			tracker.Commit(&event)
		}
	}
	return tracker.Position(), nil
}
