package binlog

import (
	"bytes"
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("a binlog event is malformed")

// reader takes an event's body apart. After a read past the end every read
// returns nothing and bad is set, so callers check once.
type reader struct {
	rest []byte
	bad  bool
}

func (r *reader) take(size int) []byte {
	if size < 0 || size > len(r.rest) {
		r.rest, r.bad = nil, true
		return nil
	}
	b := r.rest[:size]
	r.rest = r.rest[size:]
	return b
}

// number reads a little-endian number of up to eight bytes.
func (r *reader) number(size int) uint64 {
	var b [8]byte
	copy(b[:], r.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

// packed reads a length-encoded number.
func (r *reader) packed() uint64 {
	switch first := r.number(1); first {
	case 0xfc:
		return r.number(2)
	case 0xfd:
		return r.number(3)
	case 0xfe:
		return r.number(8)
	default:
		return first
	}
}

// short reads bytes that follow a length of one byte.
func (r *reader) short() []byte { return r.take(int(r.number(1))) }

// terminated reads bytes up to a NUL.
func (r *reader) terminated() []byte {
	text := r.take(bytes.IndexByte(r.rest, 0))
	r.take(1)
	return text
}

func (r *reader) err() error {
	if r.bad {
		return errMalformed
	}
	return nil
}
