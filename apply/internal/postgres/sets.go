package postgres

import (
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// sets holds a part's rows for one relation, encoded and split by the statement that takes them.
type sets struct {
	// absent has the keys to remove only if the ledger lists them.
	removed, absent, written arrays
	// stream is a binary COPY of so many new rows, without its end.
	stream []byte
	copied int
}

// keptBytes is the most that a buffer keeps from one batch to the next.
const keptBytes = 16 << 20

func (s *sets) shrink() {
	size := cap(s.stream)
	for _, a := range [...][][]byte{s.removed.columns, s.absent.columns, s.written.columns} {
		for _, b := range a[:cap(a)] {
			size += cap(b)
		}
	}
	if size > keptBytes {
		*s = sets{}
	}
}

func (s *sets) fill(reader *target.Reader, e *encoder, part target.Part, r *relation, copying bool) error {
	s.stream, s.copied = append(s.stream[:0], copyHeader...), 0
	s.written.reset(r.columns)
	s.removed.reset(r.key)
	s.absent.reset(r.key)
	if r.keyless() && !part.OnlyNew() {
		return s.fillMultiset(reader, e, part, r)
	}
	for _, change := range part.Changes {
		switch before, after, err := reader.Read(part.Table, change); {
		case err != nil:
			return err
		case after == nil && reader.NeedsLedger(part.Table, r.of):
			s.absent.add(e, r.key, before)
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
func (s *sets) fillMultiset(reader *target.Reader, e *encoder, part target.Part, r *relation) error {
	tallies, err := reader.Net(part, func(dst []byte, row schema.Row) []byte { return e.tuple(dst, r.columns, row) })
	if err != nil {
		return err
	}
	var tuple []byte
	s.removed.reset(append(slices.Clip(r.columns), countColumn))
	for _, t := range tallies {
		if tuple = append(tuple[:0], t.Encoded...); t.Copies < 0 {
			s.removed.addTuple(e.field(tuple, &countColumn, &schema.Value{Int: -t.Copies}))
		}
		for range t.Copies {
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
