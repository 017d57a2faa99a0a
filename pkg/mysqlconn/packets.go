package mysqlconn

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/service"
)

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
		size := int(binary.LittleEndian.Uint32(header)) & mysql.MaxPayloadLen // the fourth byte numbers the packet
		_, _ = c.reader.Discard(packetHeader)                                 // just peeked
		dst = slices.Grow(dst, size)[:len(dst)+size]
		if _, err := io.ReadFull(c.reader, dst[len(dst)-size:]); err != nil {
			return dst, service.Passing(err)
		}
		if size < mysql.MaxPayloadLen { // a full packet is continued in the next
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
