package sequence

import (
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// barrier starts a table's next epoch. The first one after a change of shape carries the layout.
func (s *sequencer) barrier(t *table, b *control.Barrier) {
	s.releaseCascadesOf(t)
	if !t.layoutSent {
		t.layoutSent, t.Encoding = true, t.encoding
		b.Layout = &control.Layout{Topic: t.Topic.Name, TopicID: t.Topic.ID, Encoding: t.encoding, Shape: t.out.Shape, MaskedKey: s.Rules.HidesKey(t.out.Shape)}
		for _, c := range t.Shape.Columns {
			if t.out.Rules != nil && t.out.Shape.Find(c.Name) < 0 {
				b.Withheld = append(b.Withheld, c.Name)
			}
		}
		b.KeySchema, b.ValueSchema = t.out.Codec.AvroSchemas()
	}
	b.Epochs = []control.Epoch{s.nextEpoch(t)}
	s.addBarrier(b)
}

// addBarrier places a barrier in the batch. Foreign-key actions belong to the rows before them, so theirs never stands between two transactions.
func (s *sequencer) addBarrier(b *control.Barrier) {
	s.batch.AddBarrier(b, b.Action != control.Follow && !s.partial())
}

func (s *sequencer) nextEpoch(t *table) control.Epoch {
	if t.Epoch++; t.out != nil {
		t.out = t.out.InEpoch(t.Epoch)
	}
	s.save(t)
	return control.Epoch{Table: t.Name, Topic: t.Topic.Name, Number: t.Epoch}
}

// layoutOnly returns a barrier that only announces a layout.
func layoutOnly(shape *schema.Table) *control.Barrier {
	b := &control.Barrier{Action: control.Alter, Fill: make(schema.Row, len(shape.Columns))}
	for i := range shape.Columns {
		b.From = append(b.From, i)
	}
	return b
}
