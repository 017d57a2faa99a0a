package binlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// maxEventSize is MySQL's own limit.
const maxEventSize = 1<<30 + 1<<10

// inflate delivers the events of a compressed transaction a batch at a time, however large it is.
func (s *Stream) inflate(ctx context.Context, whole Event) error {
	in, compressed := reader{rest: whole.Body}, true
	for field := in.packed(); field != replication.OTW_PAYLOAD_HEADER_END_MARK; field = in.packed() {
		value := reader{rest: in.take(int(in.packed()))}
		if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compressed = value.packed() == replication.ZSTD
		}
	}
	if in.bad {
		return errMalformed
	}
	// The payload lies in a batch that may be released and reused while it is still being read.
	var events io.Reader = bytes.NewReader(bytes.Clone(in.rest))
	if compressed {
		if s.zstd == nil {
			s.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // fails only on a bad option
		}
		if err := s.zstd.Reset(events); err != nil {
			return err
		}
		events = s.zstd
	}
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(events, header[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errMalformed
		}
		size := int(binary.LittleEndian.Uint32(header[9:])) - headerSize
		if size < 0 || size > maxEventSize {
			return errMalformed
		}
		start := len(s.batch.bytes)
		s.batch.bytes = slices.Grow(s.batch.bytes, size)[:start+size]
		event := parseHeader(header[:])
		event.Start, event.End, event.Body = whole.Start, whole.End, s.batch.bytes[start:]
		if _, err := io.ReadFull(events, event.Body); err != nil {
			return errMalformed
		}
		if s.batch.Events = append(s.batch.Events, event); len(s.batch.bytes) >= batchBytes {
			if err := s.deliver(ctx); err != nil {
				return err
			}
		}
	}
}
