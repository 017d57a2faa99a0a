package kafka

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
)

func TestReadEndsThoughRecordsHaveExpired(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // turns a hang into a failure
	defer cancel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "gone", "halved"))
	must(err)
	defer cluster.Close()
	settings := config.Kafka{Brokers: cluster.ListenAddrs()}
	client, err := Connect(ctx, settings, Plain...)
	must(err)
	defer client.Close()
	var spans []Span
	for topic, start := range map[string]int64{"gone": 4, "halved": 2} {
		for range 4 {
			must(client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr())
		}
		deleted, err := kadm.NewClient(client).DeleteRecords(ctx, kadm.Offsets{topic: {0: {Topic: topic, At: start}}})
		must(err)
		must(deleted.Error())
		spans = append(spans, Span{Topic: topic, To: 4})
	}

	var offsets []int64
	must(Read(ctx, settings, spans, func(record *kgo.Record) bool {
		offsets = append(offsets, record.Offset)
		return true
	}))
	if !slices.Equal(offsets, []int64{2, 3}) {
		t.Fatalf("read the offsets %v", offsets)
	}
}
