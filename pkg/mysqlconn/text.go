package mysqlconn

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Scan runs a SELECT and visits its rows as text, without allocating for each. A field is valid
// during the visit, and nil for NULL. After an error of visit, the connection can only be closed.
func (c *Conn) Scan(sql string, visit func(fields [][]byte) error) error {
	const classicEOF = 5 // the size of the marker that some servers put before the rows
	command := []byte{mysql.COM_QUERY}
	if strings.Contains(c.client.CapabilityString(), "CLIENT_QUERY_ATTRIBUTES") {
		command = append(command, 0, 1) // one set of none
	}
	if err := c.Send(append(command, sql...)); err != nil {
		return err
	}
	packet, err := c.AppendPacket(nil)
	if err != nil {
		return err
	}
	columns, _, _ := mysql.LengthEncodedInt(packet)
	fields := make([][]byte, columns)
	for row := -len(fields); err == nil; row++ { // a packet for each column comes first
		switch packet, err = c.AppendPacket(packet[:0]); {
		case err != nil || row < 0:
		case packet[0] == mysql.EOF_HEADER && len(packet) < mysql.MaxPayloadLen:
			if row > 0 || len(packet) != classicEOF {
				return nil
			}
		case !split(packet, fields):
			return mysql.ErrMalformPacket
		default:
			err = visit(fields)
		}
	}
	return err
}

func split(packet []byte, fields [][]byte) bool {
	const null = 0xfb
	for i := range fields {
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
