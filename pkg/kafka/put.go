package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Plain are the options of a producer that writes now and then, outside transactions, to topics of one partition.
var Plain = []kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(MaxBatchBytes),
	kgo.AllowIdempotentProduceCancellation()}

// Put writes records to one existing topic of one partition.
func Put(ctx context.Context, settings config.Kafka, records ...*kgo.Record) error {
	client, err := Connect(ctx, settings, Plain...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := Require(ctx, client, records[0].Topic); err != nil {
		return err
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("write to %s: %w", records[0].Topic, Classify(err))
	}
	return nil
}
