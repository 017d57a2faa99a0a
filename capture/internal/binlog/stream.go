package binlog

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	headerSize   = replication.EventHeaderSize
	checksumSize = replication.BinlogChecksumLength
	// batchBytes and batchesAhead bound the events that wait in memory.
	batchBytes   = 256 << 10
	batchesAhead = 8
)

// Batch is a run of events. Their bodies are valid until the batch is released.
type Batch struct {
	Events []Event
	bytes  []byte
}

// Stream reads the binlog from one connection.
type Stream struct {
	conn        *mysqlconn.Conn
	batches     chan *Batch
	free        chan *Batch // released, for reuse
	batch       *Batch      // being filled
	checksummed bool        // the current file's events end in a checksum
	offset      int64       // the end of the last event
	// discardTo skips the start of a file, for an offset too large to ask the server for.
	discardTo int64
	zstd      *zstd.Decoder // made for the first compressed transaction

	mariaDB bool
	domain  domainEvent // the last one
	zlib    Inflater
}

func newStream(conn *mysqlconn.Conn, mariaDB bool) *Stream {
	return &Stream{conn: conn, mariaDB: mariaDB, batches: make(chan *Batch, batchesAhead), free: make(chan *Batch, batchesAhead+2), batch: &Batch{}}
}

// Batches delivers what Run reads.
func (s *Stream) Batches() <-chan *Batch { return s.batches }

// Release hands a batch's memory back.
func (s *Stream) Release(b *Batch) {
	if cap(b.bytes) > 4*batchBytes {
		return // it grew for one large row
	}
	clear(b.Events) // their bodies may hold on to a buffer that bytes has outgrown
	b.Events, b.bytes = b.Events[:0], b.bytes[:0]
	select {
	case s.free <- b:
	default:
	}
}

// Close ends the connection.
func (s *Stream) Close() { s.conn.Close() }

// Run reads until the connection or ctx ends. A batch leaves as soon as the server has nothing more to send.
func (s *Stream) Run(ctx context.Context) error {
	for {
		if len(s.batch.bytes) >= batchBytes || len(s.batch.Events) > 0 && s.conn.Drained() {
			if err := s.deliver(ctx); err != nil {
				return err
			}
		}
		event, err := s.read()
		switch {
		case err != nil:
			return err
		case event.Type == replication.TRANSACTION_PAYLOAD_EVENT:
			if err := s.inflate(ctx, event); err != nil {
				return fmt.Errorf("read a compressed transaction: %w", err)
			}
		case event.Type == replication.GTID_EVENT && s.domain.xid != "":
			s.batch.Events = append(s.batch.Events, event, xaStart(event, s.domain.xid))
		default:
			s.batch.Events = append(s.batch.Events, event)
		}
	}
}

func (s *Stream) deliver(ctx context.Context) error {
	select {
	case s.batches <- s.batch:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case s.batch = <-s.free:
	default:
		s.batch = &Batch{bytes: make([]byte, 0, batchBytes+batchBytes/4)}
	}
	return nil
}

// read returns the next event, whose body lies in the current batch.
func (s *Stream) read() (Event, error) {
	for {
		start := len(s.batch.bytes)
		var err error
		if s.batch.bytes, err = s.conn.AppendPacket(s.batch.bytes); err != nil {
			return Event{}, explain(err)
		}
		packet := s.batch.bytes[start:]
		if packet[0] != mysql.OK_HEADER || len(packet) <= headerSize {
			return Event{}, service.Passing(fmt.Errorf("MySQL ended the binlog stream: %w", io.EOF))
		}
		event, err := s.parse(packet[1:])
		if err == nil && s.mariaDB {
			err = s.translate(&event)
		}
		opensFile := event.Type == replication.ROTATE_EVENT || event.Type == replication.FORMAT_DESCRIPTION_EVENT
		if err != nil || event.End > s.discardTo || opensFile {
			return event, err
		}
		s.batch.bytes = s.batch.bytes[:start]
		if event.End == s.discardTo {
			s.discardTo = 0
		}
	}
}

// parseHeader reads the time, type, server id and flags. Between the last two lie the size, at 9, and the end offset, at 13.
func parseHeader(raw []byte) Event {
	return Event{
		Seconds: binary.LittleEndian.Uint32(raw), Type: replication.EventType(raw[4]),
		ServerID: binary.LittleEndian.Uint32(raw[5:]), Flags: binary.LittleEndian.Uint16(raw[17:]), Body: raw[headerSize:],
	}
}

// parse checks an event against its checksum, and finds its offsets.
func (s *Stream) parse(raw []byte) (Event, error) {
	event := parseHeader(raw)
	if event.Type == replication.FORMAT_DESCRIPTION_EVENT && len(event.Body) > checksumSize {
		s.checksummed = event.Body[len(event.Body)-checksumSize-1] == byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
	} else if s.checksummed {
		end := len(raw) - checksumSize
		if end < headerSize || crc32.ChecksumIEEE(raw[:end]) != binary.LittleEndian.Uint32(raw[end:]) {
			return event, service.Passing(fmt.Errorf("the binlog event after offset %d fails its checksum", s.offset))
		}
		event.Body = raw[headerSize:end]
	}
	if event.Type == replication.ROTATE_EVENT {
		if len(event.Body) <= 8 {
			return event, errMalformed
		}
		s.offset = int64(binary.LittleEndian.Uint64(event.Body))
	} else if low := binary.LittleEndian.Uint32(raw[13:]); low != 0 {
		// The header has only the low 32 bits of the offset, and a file can pass 4 GiB.
		// No event is as long as 2 GiB, so a step that reads as negative is a stale heartbeat.
		s.offset += max(0, int64(int32(low-uint32(s.offset))))
	}
	event.Start, event.End = s.offset-int64(len(raw)), s.offset
	return event, nil
}

// explain tells a gap from the passing errors that end a stream.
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
