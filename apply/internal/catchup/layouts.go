package catchup

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Layouts returns the latest layout of each table that the job captures, sorted by name.
func Layouts(ctx context.Context, settings config.Kafka, job string) ([]control.Layout, error) {
	latest := map[string]control.Layout{}
	err := scanBarriers(ctx, settings, job, 0, func(b *control.Barrier, _ *kgo.Record) {
		switch {
		case b.Layout != nil:
			b.KeySchema, b.ValueSchema = "", ""
			latest[b.Topic] = *b.Layout
		case b.Action == control.End:
			delete(latest, b.Epochs[0].Topic)
		case b.Action == control.Restart:
			clear(latest)
		}
	})
	return slices.SortedFunc(maps.Values(latest), func(a, b control.Layout) int { return strings.Compare(a.Shape.Name.String(), b.Shape.Name.String()) }), err
}

func scanBarriers(ctx context.Context, settings config.Kafka, job string, from int64, visit func(*control.Barrier, *kgo.Record)) error {
	_, err := kafka.Scan(ctx, settings, control.Topic(job), from, func(record *kgo.Record) {
		if b, err := control.Parse(record.Value); err == nil { // a member that meets one which cannot be read says so
			visit(b, record)
		}
	})
	return err
}
