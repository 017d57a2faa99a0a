package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/check"
)

// Offsets holds an offset for each partition of some topics.
type Offsets map[string][]int64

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
