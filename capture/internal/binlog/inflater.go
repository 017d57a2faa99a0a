package binlog

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"io"
	"slices"
)

// maxRatio is the most that deflate can compress. It keeps a wrong size from claiming memory.
const maxRatio = 1032

// Inflater reads what MariaDB compresses, in events and in columns. The zero value is ready for use.
type Inflater struct {
	packed       bytes.Reader
	bare, framed io.ReadCloser
}

// Append appends the content of packed: a byte of flags, the content's size, and a zlib stream with or without its frame.
func (z *Inflater) Append(dst, packed []byte) ([]byte, error) {
	const method, zlibMethod, unframed, sizeBytes = 0xf0, 0x80, 0x08, 0x07
	in := reader{rest: packed}
	flags, size := in.number(1), 0
	for _, b := range in.take(int(flags & sizeBytes)) {
		size = size<<8 | int(b)
	}
	if in.bad || flags&method != zlibMethod || size > min(maxEventSize, maxRatio*len(packed)) {
		return dst, errMalformed
	}
	z.packed.Reset(in.rest)
	content, err := z.open(flags&unframed != 0)
	if err == nil {
		dst = slices.Grow(dst, size)[:len(dst)+size]
		_, err = io.ReadFull(content, dst[len(dst)-size:])
	}
	if err != nil {
		return dst, errMalformed
	}
	return dst, nil
}

// open returns a reader of z.packed. It reuses the last one, because a new one allocates its window.
func (z *Inflater) open(bare bool) (content io.Reader, err error) {
	kept := &z.framed
	if bare {
		kept = &z.bare
	}
	switch used, ok := (*kept).(zlib.Resetter); {
	case ok:
		err = used.Reset(&z.packed, nil)
	case bare:
		*kept = flate.NewReader(&z.packed)
	default:
		*kept, err = zlib.NewReader(&z.packed)
	}
	return *kept, err
}
