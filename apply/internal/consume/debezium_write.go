package consume

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/foreign"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/debezium"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// decode returns nil for a marker or a tombstone.
func decode(ctx context.Context, decoder *debezium.Decoder, record *kgo.Record) (*debezium.Event, error) {
	if record.Attrs.IsControl() || record.Value == nil {
		return nil, nil
	}
	if control.EpochOf(record) > 0 {
		return nil, config.Errorf("%s was written by Millrace's capture: remove input: debezium", record.Topic)
	}
	event, err := decoder.Decode(ctx, record.Key, record.Value)
	if err != nil {
		return nil, fmt.Errorf("%s, partition %d, offset %d: %w", record.Topic, record.Partition, record.Offset, err)
	}
	return &event, nil
}

// evolve runs a barrier after the table's latest epoch, with a shape that covers the table's and the barrier's, if that has one.
// Another member may be doing the same, so it goes on until nothing is left to do. For a Replace, the caller must hold the table's only mark.
func evolve(ctx context.Context, conn *target.Conn, wanted *control.Barrier) (*target.Table, error) {
	for {
		latest, err := conn.ReadTable(ctx, wanted.Topic)
		if err != nil {
			return nil, err
		}
		marks, err := conn.Marks(ctx, wanted.Topic)
		if err != nil {
			return nil, err
		}
		b, layout, at := *wanted, *wanted.Layout, control.Epoch{Topic: wanted.Topic, Number: 1, Offsets: wanted.Epochs[0].Offsets}
		var had *schema.Table
		if latest == nil {
			b.Action = control.Replace
		} else {
			had, layout, at.Number, at.Offsets = latest.Shape, latest.Layout, latest.Epoch+1, make([]int64, len(at.Offsets))
		}
		if layout.Shape, err = foreign.Cover(had, cmp.Or(wanted.Shape, had)); err != nil {
			return nil, err
		}
		if b.Action == control.Alter && layout.Shape == had && len(marks) >= len(at.Offsets) {
			return latest, nil
		}
		for i := 0; b.Action == control.Alter && i < len(layout.Shape.Columns); i++ {
			b.From, b.Fill = append(b.From, had.Find(layout.Shape.Columns[i].Name)), append(b.Fill, schema.Value{Null: true})
		}
		at.Table, b.Layout = layout.Shape.Name, &layout
		b.Epochs = []control.Epoch{at}
		after, err := conn.Run(ctx, &b, 0, []*target.Table{latest})
		if err != nil {
			return nil, err
		}
		if after == nil {
			service.Sleep(ctx, 50*time.Millisecond)
		} else if wanted.Action == control.Replace {
			return after[0], nil
		}
	}
}

// writeForeign writes one partition's share, in runs between the records that call for a barrier.
func (w *writer) writeForeign(ctx context.Context, s share) error {
	if w.translator == nil {
		w.translator = &foreign.Translator{Decoder: debezium.NewDecoder(w.Debezium.Registry)}
	}
	run, end := s, s.move.To
	run.records, run.stray = nil, nil
	flush := func(to int64) error {
		run.move.To = to
		err := w.write(ctx, []share{run})
		run.records, run.move.From = nil, to
		return err
	}
	for _, record := range s.records {
		event, err := decode(ctx, w.translator.Decoder, record)
		if err != nil {
			return err
		} else if event == nil {
			continue
		}
		if event.Op == envelope.Truncate {
			if err := flush(record.Offset); err != nil {
				return err
			}
			b := &control.Barrier{Action: control.Replace, Statement: true, Layout: &control.Layout{Topic: s.Topic}, Epochs: []control.Epoch{{}}}
			if run.table, err = w.truncate(ctx, b, func() error { return flush(record.Offset + 1) }); err != nil {
				return err
			}
			continue
		}
		if !w.translator.Covers(run.table, event) {
			if wide, _ := foreign.Cover(run.table.Shape, event.Shape); wide != run.table.Shape { // evolve reports an error
				if err := flush(record.Offset); err != nil {
					return err
				}
				b := &control.Barrier{Action: control.Alter, Layout: &control.Layout{Topic: s.Topic, Shape: event.Shape}, Epochs: []control.Epoch{{}}}
				if run.table, err = evolve(ctx, w.conn, b); err != nil {
					return err
				}
			}
		}
		run.records = append(run.records, w.translator.Translate(run.table, event, record))
	}
	w.mu.Lock()
	w.adopt(run.table)
	w.mu.Unlock()
	return flush(end)
}

// truncate empties a table in one transaction with the move of its mark past the event.
func (w *writer) truncate(ctx context.Context, b *control.Barrier, move func() error) (*target.Table, error) {
	if marks, err := w.conn.Marks(ctx, b.Topic); err != nil || len(marks) > 1 {
		return nil, cmp.Or(err, fmt.Errorf("%s has a truncate event, which has no place among the rows of its other partitions: "+
			"have Debezium snapshot the table into a topic of one partition, or use Millrace's capture", b.Topic))
	}
	if err := w.conn.Hold(ctx); err != nil {
		return nil, err
	}
	if err := move(); err != nil {
		return nil, err
	}
	table, err := evolve(ctx, w.conn, b)
	if err != nil {
		return nil, err
	}
	return table, w.conn.Commit(ctx)
}
