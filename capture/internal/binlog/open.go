package binlog

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	heartbeat = time.Second
	// silence is how long the stream may miss its heartbeats before the connection counts as lost.
	silence = 15 * time.Second
	// firstOffset is where a file's events begin.
	firstOffset = 4
)

// ErrGap means that the server cannot continue from a position without losing or repeating changes.
var ErrGap = fmt.Errorf("%w between the job's position and the binlog", control.ErrGap)

var ownerThread = regexp.MustCompile(`#[0-9]+`)

// Client opens streams as a replica would.
type Client struct {
	Server   *source.Server
	ServerID uint32
}

// Open starts a stream at a position. It goes by file and offset where the
// server still has that very file, which is instant, and otherwise by GTID.
func (c Client) Open(ctx context.Context, from source.Position) (*Stream, *Tracker, error) {
	conn, err := c.Server.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	byGTID := from.GTIDs != nil && ownGTIDs(c.Server, *from.GTIDs)
	if byGTID && !c.Server.MariaDB {
		if err := c.checkExecuted(conn, *from.GTIDs); err != nil {
			return nil, nil, err
		}
	}
	names, sizes, err := source.Files(conn)
	if err != nil {
		return nil, nil, err
	}
	gap := fmt.Errorf("%w: %s belongs to another server, and there are no GTIDs to carry it over", ErrGap, from)
	if from.Server == c.Server.UUID {
		gap = fmt.Errorf("%w: the server no longer has %s, which was purged or reset", ErrGap, from)
		if i := slices.Index(names, from.File); i >= 0 && from.Offset <= sizes[i] {
			stream, tracker, err := c.dump(ctx, from, false)
			if err != nil || from.FileCreated == 0 || from.FileCreated == stream.fileCreated() {
				return stream, tracker, err
			}
			stream.Close()
		}
	}
	if !byGTID {
		return nil, nil, gap
	}
	if c.Server.MariaDB {
		if err := checkLogged(conn, *from.GTIDs); err != nil {
			return nil, nil, err
		}
	}
	return c.dump(ctx, source.Position{GTIDs: from.GTIDs}, true)
}

// checkExecuted refuses a server that lacks transactions which were already published.
func (c Client) checkExecuted(conn *mysqlconn.Conn, published string) error {
	set, err := parseGTIDs(published)
	if err != nil {
		return err
	}
	// A transaction reaches the stream before it counts as executed, so those still committing count too.
	owned, err := conn.Query("SELECT @@global.gtid_owned")
	if err != nil {
		return err
	}
	committing, err := parseGTIDs(ownerThread.ReplaceAllString(owned[0][0], ""))
	if err != nil {
		return err
	}
	rows, err := conn.Query(fmt.Sprintf("SELECT GTID_SUBTRACT(GTID_SUBTRACT('%s', '%s'), @@global.gtid_executed)", set.String(), committing.String()))
	if err == nil && rows[0][0] != "" {
		err = fmt.Errorf("%w: the server lacks the transactions %s; point source.url at one that has them",
			ErrGap, strings.ReplaceAll(rows[0][0], "\n", ""))
	}
	return err
}

// dump asks for the stream, and reads up to the first file's description.
func (c Client) dump(ctx context.Context, from source.Position, byGTID bool) (*Stream, *Tracker, error) {
	tracker, err := newTracker(c.Server, from)
	if err != nil {
		return nil, nil, err
	}
	conn, err := c.Server.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	stream := newStream(conn)
	if byGTID {
		from.Offset = firstOffset
	} else if from.Offset > math.MaxUint32 {
		stream.discardTo, from.Offset = from.Offset, firstOffset
	}
	command := binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP}, uint32(from.Offset))
	command = append(binary.LittleEndian.AppendUint32(append(command, 0, 0), c.ServerID), from.File...)
	var settings string
	if stream.mariaDB = c.Server.MariaDB; stream.mariaDB {
		settings = ", @mariadb_slave_capability = 4" // it understands GTID events
	}
	if byGTID && stream.mariaDB {
		// Strict mode refuses a position that lies in a hole of the binlog.
		settings += fmt.Sprintf(", @slave_connect_state = '%s', @slave_gtid_strict_mode = 1", tracker.domains)
	} else if byGTID {
		set := tracker.gtids.Encode()
		command = binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP_GTID, 0, 0}, c.ServerID)
		command = binary.LittleEndian.AppendUint64(append(command, 0, 0, 0, 0), firstOffset)
		command = append(binary.LittleEndian.AppendUint32(command, uint32(len(set))), set...)
	}
	if err := stream.start(command, settings); err != nil {
		conn.Close()
		if code := mysqlconn.Code(err); code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR || code == mysql.ER_ACCESS_DENIED_ERROR {
			err = fmt.Errorf("the MySQL user may not read the binlog: %s", c.Server.GrantHint())
		}
		return nil, nil, err
	}
	for i := range stream.batch.Events { // so that the position names its file from the start
		if _, err := tracker.Enter(&stream.batch.Events[i]); err != nil {
			return nil, nil, err
		}
	}
	return stream, tracker, nil
}

func (s *Stream) start(command []byte, settings string) error {
	// NONE applies to the first event only. After it, each file says whether it has checksums.
	if err := s.conn.Exec(fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',"+
		" @master_heartbeat_period = %d, @source_heartbeat_period = %[1]d", heartbeat.Nanoseconds()) + settings); err != nil {
		return err
	}
	s.conn.SetPatience(silence)
	if err := s.conn.Send(command); err != nil {
		return err
	}
	for {
		event, err := s.read()
		if err != nil {
			return err
		}
		if s.batch.Events = append(s.batch.Events, event); event.Type == replication.FORMAT_DESCRIPTION_EVENT {
			return nil
		}
	}
}

// fileCreated returns the first file's time of creation. It is valid before Run.
func (s *Stream) fileCreated() uint32 { return s.batch.Events[len(s.batch.Events)-1].Seconds }

// explain sorts the errors that end a stream.
func explain(err error) error {
	const sameIDInMariaDB = 4052
	if code := mysqlconn.Code(err); code != mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && code != sameIDInMariaDB {
		return fmt.Errorf("read the binlog: %w", err)
	}
	if strings.Contains(err.Error(), "same server_uuid/server_id") {
		return service.Passing(fmt.Errorf("another client took over the binlog with the same id; give each its own source.server_id: %w", err))
	}
	return fmt.Errorf("%w: %w", ErrGap, err)
}
