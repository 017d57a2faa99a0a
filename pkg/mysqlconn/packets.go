package mysqlconn

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// Rows and binlog events are read here, below the client library, which would
// copy each packet twice and allocate for each value.

const (
	packetHeader = 4
	readBuffer   = 128 << 10
)

// Send starts a command whose answer the caller reads with AppendPacket.
func (c *Conn) Send(command []byte) error {
	if c.reader == nil {
		c.reader = bufio.NewReaderSize(c.client.Conn.Conn, readBuffer)
	}
	c.client.ResetSequence()
	return service.Passing(c.client.WritePacket(append(make([]byte, packetHeader), command...)))
}

// AppendPacket appends the next packet's payload to dst. An error packet becomes an error.
func (c *Conn) AppendPacket(dst []byte) ([]byte, error) {
	start := len(dst)
	for {
		header, err := c.reader.Peek(packetHeader)
		if err != nil {
			return dst, service.Passing(err)
		}
		size := payloadSize(header)
		_, _ = c.reader.Discard(packetHeader) // just peeked
		dst = slices.Grow(dst, size)[:len(dst)+size]
		if _, err := io.ReadFull(c.reader, dst[len(dst)-size:]); err != nil {
			return dst, service.Passing(err)
		}
		if size < mysql.MaxPayloadLen {
			break
		}
	}
	if len(dst) == start {
		return dst, service.Passing(io.ErrUnexpectedEOF)
	}
	if dst[start] == mysql.ERR_HEADER {
		return dst, classify(c.client.HandleErrorPacket(dst[start:]))
	}
	return dst, nil
}

// Drained reports whether AppendPacket would have to wait for the server.
// MySQL sends whole packets, so the rest of one that has begun is on its way.
func (c *Conn) Drained() bool { return c.reader.Buffered() == 0 }

func payloadSize(header []byte) int { return int(binary.LittleEndian.Uint32(header) & 0xffffff) }

// Rows is the result of a SELECT in the binary protocol, which is exact for FLOAT where text is not.
type Rows struct {
	conn      *Conn
	statement interface{ Close() error }
	packet    []byte
	started   bool
}

// Select starts a query. Its rows must be read to the end, or the connection closed.
func (c *Conn) Select(sql string) (*Rows, error) {
	statement, err := c.client.Prepare(sql)
	if err != nil {
		return nil, classify(err)
	}
	execute := binary.LittleEndian.AppendUint32([]byte{mysql.COM_STMT_EXECUTE}, statement.ID)
	if err := c.Send(append(execute, 0, 1, 0, 0, 0)); err != nil { // no cursor, one iteration
		return nil, err
	}
	r := &Rows{conn: c, statement: statement}
	if r.packet, err = c.AppendPacket(nil); err != nil {
		return nil, err
	}
	columns, _, _ := mysql.LengthEncodedInt(r.packet)
	for range columns {
		if r.packet, err = c.AppendPacket(r.packet[:0]); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Next returns the next row's packet, valid until the next call, or nil after the last.
func (r *Rows) Next() ([]byte, error) {
	const classicEOF = 5 // the size of the marker that some servers put before the rows
	for {
		var err error
		if r.packet, err = r.conn.AppendPacket(r.packet[:0]); err != nil {
			return nil, err
		}
		first := !r.started
		r.started = true
		switch {
		case r.packet[0] == mysql.OK_HEADER:
			return r.packet[1:], nil
		case !first || len(r.packet) != classicEOF:
			return nil, service.Passing(r.statement.Close())
		}
	}
}
