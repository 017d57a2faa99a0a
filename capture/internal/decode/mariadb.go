package decode

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/schema"
)

// hashSize is that of the hidden column behind a long unique key.
const hashSize = 8

// uncompressedTypes maps the logged types of MariaDB's COMPRESSED columns to the plain ones.
var uncompressedTypes = map[byte]byte{140: mysql.MYSQL_TYPE_BLOB, 141: mysql.MYSQL_TYPE_VARCHAR}

// inflate returns the content of a COMPRESSED column. A short value follows a zero byte as it is.
func (b *Buffer) inflate(raw []byte) []byte {
	if len(raw) == 0 || raw[0] == 0 {
		return raw[min(1, len(raw)):]
	}
	start := len(b.scratch)
	var err error
	b.scratch, err = b.inflater.Append(b.scratch, raw)
	b.bad = b.bad || err != nil
	return b.scratch[start:]
}

// address prints a UUID, INET4 or INET6. The binlog has its bytes, where a SELECT gives this text.
func (b *Buffer) address(c *column, raw []byte) schema.Value {
	var full [16]byte // the binlog strips trailing zeros
	copy(full[:], raw)
	start := len(b.scratch)
	switch c.Length {
	case schema.UUIDLength:
		b.scratch = hex.AppendEncode(b.scratch, full[:4])
		for _, part := range [...][]byte{full[4:6], full[6:8], full[8:10], full[10:]} {
			b.scratch = hex.AppendEncode(append(b.scratch, '-'), part)
		}
	case schema.INET4Length:
		b.scratch = netip.AddrFrom4([4]byte(full[:])).AppendTo(b.scratch)
	default:
		b.scratch = appendINET6(b.scratch, full)
	}
	return b.since(start)
}

// appendINET6 prints as MariaDB does, which unlike RFC 5952 shortens a single zero too, and knows ::1.2.3.4.
func appendINET6(text []byte, address [16]byte) []byte {
	const groups = 8
	group := func(i int) uint64 { return uint64(binary.BigEndian.Uint16(address[2*i:])) }
	gap, gapLength := -1, 0
	for i, run := 0, 0; i < groups; i++ {
		if run++; group(i) != 0 {
			run = 0
		} else if run > gapLength {
			gap, gapLength = i+1-run, run
		}
	}
	for i := 0; i < groups; i++ {
		switch {
		case i == gap:
			if i == 0 {
				text = append(text, ':')
			}
			text, i = append(text, ':'), i+gapLength-1
		case i == 6 && gap == 0 && (gapLength == 6 || gapLength == 5 && group(5) == 0xffff):
			return netip.AddrFrom4([4]byte(address[12:])).AppendTo(text)
		default:
			if text = strconv.AppendUint(text, group(i), 16); i < groups-1 {
				text = append(text, ':')
			}
		}
	}
	return text
}
