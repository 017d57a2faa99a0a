package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// inflatedBytes bounds what one fetch inflates to, give or take a batch. A few kilobytes can hold gigabytes.
const inflatedBytes = 48 << 20

// boundedCodecs refuse a batch that capture cannot have written. Only a client hands out a decompressor with a bound.
var boundedCodecs = sync.OnceValue(func() kgo.Decompressor {
	client, _ := kgo.NewClient(kgo.MaxDecompressBatchBytes(MaxBatchBytes)) // fails only on a wrong option, and does not connect
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
})

// inflater is a client's decompressor. It ends a fetch early once that has inflated to inflatedBytes.
type inflater struct{ inflated atomic.Int64 }

// OnBrokerRead starts the count anew with each fetch.
func (i *inflater) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if kmsg.Key(key) == kmsg.Fetch {
		i.inflated.Store(0)
	}
}

func (i *inflater) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if i.inflated.Load() > inflatedBytes {
		return nil, kerr.ThrottlingQuotaExceeded // retriable, so the client fetches the rest again and reports nothing
	}
	plain, err := boundedCodecs().Decompress(packed, codec)
	extra := overhead(plain)
	i.inflated.Add(int64(len(plain)) + extra)
	if extra > MaxBatchBytes {
		return nil, kgo.ErrMaxDecompress
	}
	return plain, err
}

// overhead returns what the records and headers of a batch will take in memory. An empty header is two bytes in Kafka.
func overhead(records []byte) (bytes int64) {
	for in := (kbin.Reader{Src: records}); len(in.Src) > 0; {
		record := kbin.Reader{Src: in.VarintBytes()}
		record.Int8()        // attributes
		record.Varlong()     // time
		record.Varint()      // offset
		record.VarintBytes() // key
		record.VarintBytes() // value
		bytes += int64(unsafe.Sizeof(kgo.Record{})) + int64(max(record.Varint(), 0))*int64(unsafe.Sizeof(kgo.RecordHeader{}))
	}
	return bytes
}

// Poll is PollFetches, except that a batch which inflates past MaxBatchBytes comes as one
// empty record. Readers treat that like any other record which Millrace did not write.
func Poll(ctx context.Context, client *kgo.Client) kgo.Fetches {
	fetches := client.PollFetches(ctx)
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for i := range topic.Partitions {
				p := &topic.Partitions[i]
				if huge, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); ok {
					p.Err, p.Records = nil, append(p.Records, &kgo.Record{Topic: huge.Topic, Partition: huge.Partition, Offset: huge.NextOffset - 1})
					client.SetOffsets(map[string]map[int32]kgo.EpochOffset{huge.Topic: {huge.Partition: {Epoch: huge.Epoch, Offset: huge.NextOffset}}})
				}
			}
		}
	}
	return fetches
}

// pollFor is Poll, except that it gives up and reports false if nothing comes for a while.
func pollFor(ctx context.Context, client *kgo.Client, patience time.Duration) (fetches kgo.Fetches, came bool) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fetches = Poll(limited, client)
	if ctx.Err() == nil && errors.Is(fetches.Err0(), context.DeadlineExceeded) {
		return nil, false
	}
	return fetches, true
}
