package binlog

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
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
	if byGTID && !c.Server.MariaDB { // also before going by offset: a server that was restored keeps its UUID
		if err := checkExecuted(conn, *from.GTIDs); err != nil {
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
			stream, tracker, err := c.dump(ctx, from)
			if err != nil || from.FileCreated == 0 || from.FileCreated == stream.fileCreated() {
				return stream, tracker, err
			}
			stream.Close() // the binlog was reset, and this is a later file of the same name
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
	return c.dump(ctx, source.Position{GTIDs: from.GTIDs})
}

// dump asks for the stream: by file and offset, or by GTID if the position names no file.
func (c Client) dump(ctx context.Context, from source.Position) (*Stream, *Tracker, error) {
	tracker, err := newTracker(c.Server, from)
	if err != nil {
		return nil, nil, err
	}
	conn, err := c.Server.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	stream := newStream(conn, c.Server.MariaDB)
	// The checksum setting applies to the first event only. After it, each file says whether it has checksums.
	settings := fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',"+
		" @master_heartbeat_period = %d, @source_heartbeat_period = %[1]d", heartbeat.Nanoseconds())
	if c.Server.MariaDB {
		settings += ", @mariadb_slave_capability = 4" // a replica that understands GTID events
	}
	var command []byte
	switch {
	case from.File == "" && c.Server.MariaDB:
		// Strict mode refuses a position that lies in a hole of the binlog.
		settings += fmt.Sprintf(", @slave_connect_state = '%s', @slave_gtid_strict_mode = 1", tracker.domains)
		command = c.offsetCommand("", firstOffset)
	case from.File == "":
		command = c.gtidCommand(tracker.gtids.Encode())
	case from.Offset > math.MaxUint32:
		command, stream.discardTo = c.offsetCommand(from.File, firstOffset), from.Offset
	default:
		command = c.offsetCommand(from.File, uint32(from.Offset))
	}
	if err := stream.start(settings, command, tracker); err != nil {
		stream.Close()
		if code := mysqlconn.Code(err); code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR || code == mysql.ER_ACCESS_DENIED_ERROR {
			err = fmt.Errorf("the MySQL user may not read the binlog: %s", c.Server.GrantHint())
		}
		return nil, nil, err
	}
	return stream, tracker, nil
}

func (c Client) offsetCommand(file string, offset uint32) []byte {
	command := binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP}, offset)
	command = append(command, 0, 0) // no flags
	command = binary.LittleEndian.AppendUint32(command, c.ServerID)
	return append(command, file...)
}

func (c Client) gtidCommand(set []byte) []byte {
	command := []byte{mysql.COM_BINLOG_DUMP_GTID, 0, 0} // no flags
	command = binary.LittleEndian.AppendUint32(command, c.ServerID)
	command = binary.LittleEndian.AppendUint32(command, 0) // the length of the file's name
	command = binary.LittleEndian.AppendUint64(command, firstOffset)
	command = binary.LittleEndian.AppendUint32(command, uint32(len(set)))
	return append(command, set...)
}

// start sends the request, and reads up to the first file's description. The tracker sees those events
// now, so that its position names a file from the start. They also open the first batch, which does no harm.
func (s *Stream) start(settings string, command []byte, tracker *Tracker) error {
	if err := s.conn.Exec(settings); err != nil {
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
		s.batch.Events = append(s.batch.Events, event)
		if _, err := tracker.Enter(&event); err != nil || event.Type == replication.FORMAT_DESCRIPTION_EVENT {
			return err
		}
	}
}

// fileCreated returns the first file's time of creation. It is valid before Run.
func (s *Stream) fileCreated() uint32 { return s.batch.Events[len(s.batch.Events)-1].Seconds }
