package mysqlconn

import (
	"encoding/binary"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// result reads the rows of one answer, a packet at a time.
type result struct {
	conn    *Conn
	columns int
	packet  []byte
	started bool
}

// start sends a command that returns rows, and passes over the descriptions of their columns.
func (c *Conn) start(command []byte) (result, error) {
	if err := c.Send(command); err != nil {
		return result{}, err
	}
	packet, err := c.AppendPacket(nil)
	if err != nil {
		return result{}, err
	}
	columns, _, _ := mysql.LengthEncodedInt(packet)
	for range columns {
		if packet, err = c.AppendPacket(packet[:0]); err != nil {
			return result{}, err
		}
	}
	return result{conn: c, columns: int(columns), packet: packet}, nil
}

// next returns a row's packet, valid until the next call, or nil after the last.
func (r *result) next() (_ []byte, err error) {
	const classicEOF = 5 // the size of the marker that a server without CLIENT_DEPRECATE_EOF also puts before the rows
	for {
		if r.packet, err = r.conn.AppendPacket(r.packet[:0]); err != nil {
			return nil, err
		}
		first := !r.started
		r.started = true
		// A row of text starts with the marker's byte too, if its first field takes 16 MiB.
		if r.packet[0] != mysql.EOF_HEADER || len(r.packet) >= mysql.MaxPayloadLen {
			return r.packet, nil
		}
		if !first || len(r.packet) != classicEOF {
			return nil, nil
		}
	}
}

// Rows is the result of a SELECT in the binary protocol, which is exact for FLOAT where text is not.
type Rows struct {
	result
	statement *client.Stmt
}

// Select starts a query. Its rows must be read to the end, or the connection closed.
func (c *Conn) Select(sql string) (*Rows, error) {
	statement, err := c.client.Prepare(sql)
	if err != nil {
		return nil, classify(err)
	}
	execute := binary.LittleEndian.AppendUint32([]byte{mysql.COM_STMT_EXECUTE}, statement.ID)
	answer, err := c.start(append(execute, 0, 1, 0, 0, 0)) // no cursor, one iteration
	if err != nil {
		return nil, err
	}
	return &Rows{answer, statement}, nil
}

// Next returns the next row's packet, valid until the next call, or nil after the last.
func (r *Rows) Next() ([]byte, error) {
	packet, err := r.next()
	switch {
	case err != nil:
		return nil, err
	case packet == nil:
		return nil, service.Passing(r.statement.Close())
	}
	return packet[1:], nil
}

// Scan runs a SELECT and visits its rows as text, without allocating for each. A field is valid
// during the visit, and nil for NULL. After an error of visit, the connection can only be closed.
func (c *Conn) Scan(sql string, visit func(fields [][]byte) error) error {
	command := []byte{mysql.COM_QUERY}
	// Only this text says what both sides agreed on: HasCapability says what the caller asked for.
	if strings.Contains(c.client.CapabilityString(), "CLIENT_QUERY_ATTRIBUTES") {
		command = append(command, 0, 1) // no attributes, in one set
	}
	answer, err := c.start(append(command, sql...))
	if err != nil {
		return err
	}
	fields := make([][]byte, answer.columns)
	for {
		packet, err := answer.next()
		if packet == nil {
			return err
		}
		if !split(packet, fields) {
			return mysql.ErrMalformPacket
		}
		if err := visit(fields); err != nil {
			return err
		}
	}
}

// split takes a row of text apart, and reports whether it has just so many fields.
func split(packet []byte, fields [][]byte) bool {
	const null = 0xfb
	for i := range fields {
		// A first byte above null announces a field at least that long. Without the check, reading its length could panic.
		if len(packet) == 0 || packet[0] > null && len(packet) < null {
			return false
		}
		size, isNull, prefix := mysql.LengthEncodedInt(packet)
		if packet = packet[prefix:]; size > uint64(len(packet)) {
			return false
		}
		if fields[i], packet = packet[:size], packet[size:]; isNull {
			fields[i] = nil
		}
	}
	return len(packet) == 0
}
