package postgres

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// sets holds a part's rows for one relation, encoded and split by the statement that takes them.
type sets struct {
	removed, written arrays
	// stream is a binary COPY of so many new rows, without its end.
	stream []byte
	copied int
}

// keptBytes is the most that a buffer keeps from one batch to the next.
const keptBytes = 16 << 20

func (s *sets) shrink() {
	size := cap(s.stream)
	for _, a := range [...][][]byte{s.removed.columns, s.written.columns} {
		for _, b := range a[:cap(a)] {
			size += cap(b)
		}
	}
	if size > keptBytes {
		*s = sets{}
	}
}

func read(reader *envelope.Reader, t *Table, change batch.Change) (before, after schema.Row, err error) {
	if before, after, err = reader.Read(t.Codec, change.Value); err != nil {
		err = fmt.Errorf("%s, partition %d, offset %d: %w; only capture may write to that topic", change.Topic, change.Partition, change.Offset, err)
	}
	return before, after, err
}

func (s *sets) fill(reader *envelope.Reader, e *encoder, part Part, r *relation, copying bool) error {
	s.stream, s.copied = append(s.stream[:0], copyHeader...), 0
	s.written.reset(r.columns)
	s.removed.reset(r.key)
	if r.keyless() && slices.ContainsFunc(part.Changes, func(c batch.Change) bool { return !c.New }) {
		return s.fillMultiset(reader, e, part, r)
	}
	for _, change := range part.Changes {
		switch before, after, err := read(reader, part.Table, change); {
		case err != nil:
			return err
		case after == nil:
			s.removed.add(e, r.key, before)
		case change.New && copying:
			s.stream = e.tuple(be.AppendUint16(s.stream, uint16(len(r.columns))), r.columns, after)
			s.copied++
		default:
			s.written.add(e, r.columns, after)
		}
	}
	return nil
}

// fillMultiset nets a keyless table's changes: how many copies of each row come or go.
func (s *sets) fillMultiset(reader *envelope.Reader, e *encoder, part Part, r *relation) error {
	type tally struct {
		tuple  string
		copies int64
	}
	var tallies []tally
	var tuple []byte
	slots := make(map[string]int, len(part.Changes))
	count := func(row schema.Row, copies int64) {
		if row == nil {
			return
		}
		tuple = e.tuple(tuple[:0], r.columns, row)
		slot, seen := slots[string(tuple)]
		if !seen {
			slot, tallies = len(tallies), append(tallies, tally{tuple: string(tuple)})
			slots[tallies[slot].tuple] = slot
		}
		tallies[slot].copies += copies
	}
	for _, change := range part.Changes {
		before, after, err := read(reader, part.Table, change)
		if err != nil {
			return err
		}
		count(before, -1)
		count(after, 1)
	}
	s.removed.reset(append(slices.Clip(r.columns), countColumn))
	for _, t := range tallies {
		if tuple = append(tuple[:0], t.tuple...); t.copies < 0 {
			s.removed.addTuple(e.field(tuple, &countColumn, &schema.Value{Int: -t.copies}))
		}
		for range t.copies {
			s.stream = append(be.AppendUint16(s.stream, uint16(len(r.columns))), tuple...)
			s.copied++
		}
	}
	return nil
}

// mergeCopied moves the rows that were not copied after all to the written ones.
func (s *sets) mergeCopied() {
	for rest := s.stream[len(copyHeader):]; s.copied > 0; s.copied-- {
		rest = s.written.addTuple(rest[2:])
	}
}
