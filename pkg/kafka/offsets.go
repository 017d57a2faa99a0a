package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/check"
)

// Offsets holds an offset for each partition of some topics.
type Offsets map[string][]int64

// Partition is one of a topic.
type Partition struct {
	Topic  string
	Number int32
}

// Topics returns the names, sorted.
func (o Offsets) Topics() []string { return slices.Sorted(maps.Keys(o)) }

// All yields the offsets that are not 0.
func (o Offsets) All() iter.Seq2[Partition, int64] {
	return func(yield func(Partition, int64) bool) {
		for topic, offsets := range o {
			for number, offset := range offsets {
				if offset != 0 && !yield(Partition{topic, int32(number)}, offset) {
					return
				}
			}
		}
	}
}

// At returns a partition's offset, or 0 if it has none.
func (o Offsets) At(p Partition) int64 {
	if offsets := o[p.Topic]; int(p.Number) < len(offsets) {
		return offsets[p.Number]
	}
	return 0
}

// Raise sets a partition's offset, unless it has a higher one.
func (o Offsets) Raise(topic string, number int32, offset int64) {
	offsets := o[topic]
	if lacking := int(number) + 1 - len(offsets); lacking > 0 {
		offsets = append(offsets, make([]int64, lacking)...)
		o[topic] = offsets
	}
	offsets[number] = max(offsets[number], offset)
}

// Above returns those offsets that are higher than the other's.
func (o Offsets) Above(other Offsets) Offsets {
	above := Offsets{}
	for p, offset := range o.All() {
		if offset > other.At(p) {
			above.Raise(p.Topic, p.Number, offset)
		}
	}
	return above
}

// lister is one of kadm's ways to list offsets.
type lister = func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)

// The offsets that List can ask for.
var (
	Starts lister = (*kadm.Client).ListStartOffsets
	Ends   lister = (*kadm.Client).ListEndOffsets
	// StableEnds lie before any transaction that is still open.
	StableEnds lister = (*kadm.Client).ListCommittedOffsets
)

// List returns offsets of topics that exist.
func List(ctx context.Context, client *kgo.Client, list lister, names ...string) (Offsets, error) {
	offsets := Offsets{}
	if len(names) == 0 {
		return offsets, nil
	}
	listed, err := Settled(ctx, func() (kadm.ListedOffsets, error) {
		listed, err := list(kadm.NewClient(client), ctx, names...)
		return listed, Classify(errors.Join(err, listed.Error()))
	})
	if err != nil {
		return nil, fmt.Errorf("list the offsets of %s: %w", check.Some(names), err)
	}
	for topic, partitions := range listed {
		offsets[topic] = make([]int64, len(partitions))
		for partition, at := range partitions {
			offsets[topic][partition] = at.Offset
		}
	}
	return offsets, nil
}

// Bounds returns the stable ends and the ends of those of some topics that exist. They differ where a transaction is open.
func Bounds(ctx context.Context, client *kgo.Client, names ...string) (stable, ends Offsets, err error) {
	found, err := Topics(ctx, client, names...)
	if err != nil {
		return nil, nil, err
	}
	names = slices.Collect(maps.Keys(found))
	if ends, err = List(ctx, client, Ends, names...); err != nil {
		return nil, nil, err
	}
	stable, err = List(ctx, client, StableEnds, names...)
	return stable, ends, err
}
