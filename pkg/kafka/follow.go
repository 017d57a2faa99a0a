package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Follow hands each record that a client reads to take, until either fails or ctx ends. subject names them in an error.
func Follow(ctx context.Context, client *kgo.Client, subject string, take func(*kgo.Record) error) error {
	for {
		fetches := Poll(ctx, client)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s: %w", subject, Classify(err))
		}
		for record := range fetches.RecordsAll() {
			if err := take(record); err != nil {
				return err
			}
		}
	}
}
