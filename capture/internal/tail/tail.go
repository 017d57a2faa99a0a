package tail

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Options say which part of the topic is printed.
type Options struct {
	// Last is how many envelopes to begin with, unless All is set.
	Last int
	All  bool
	// Follow goes on with new ones.
	Follow bool
}

type printer struct {
	settings   config.Kafka
	job, table string
	out        *bufio.Writer
	line       []byte

	// What the control topic says, up to next: the table's topic, its last epoch, and a codec from each of some epochs on.
	next   int64
	topic  string
	epoch  int64
	epochs []int64
	codecs []*envelope.Codec
	// names are all tables that it mentions, to suggest one.
	names map[string]bool
}

// Print writes a line for each envelope of the table with that db.table.
func Print(ctx context.Context, settings config.Kafka, job, table string, options Options, out io.Writer) error {
	p := &printer{settings: settings, job: job, table: table, out: bufio.NewWriter(out), names: map[string]bool{}}
	if err := p.learn(ctx); err != nil {
		return err
	}
	if p.topic == "" {
		return config.Errorf("the job %s has published no table %s; the nearest are: %s", job, table, strings.Join(config.Nearest(table, slices.Sorted(maps.Keys(p.names))), ", "))
	}
	client, err := kafka.Connect(ctx, settings)
	if err != nil {
		return err
	}
	defer client.Close()
	starts, err := kafka.List(ctx, client, kafka.Starts, p.topic)
	if err != nil {
		return err
	}
	ends, err := kafka.List(ctx, client, kafka.StableEnds, p.topic)
	if err != nil {
		return err
	}
	var spans []kafka.Span
	later := map[int32]kgo.Offset{}
	for number, end := range ends[p.topic] {
		span := kafka.Span{Topic: p.topic, Partition: int32(number), From: starts[p.topic][number], To: end}
		if !options.All { // an envelope can have a tombstone and a marker after it, and on Redpanda a fence before it
			span.From = max(span.From, end-4*int64(options.Last))
		}
		spans, later[int32(number)] = append(spans, span), kgo.NewOffset().At(end)
	}
	if err := p.printPast(ctx, spans, options); err != nil || !options.Follow {
		return err
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{p.topic: later})
	for {
		fetches := kafka.Poll(ctx, client)
		if err := cmp.Or(fetches.Err(), p.print(ctx, fetches.Records()...), p.out.Flush()); err != nil {
			return err
		}
	}
}

// printPast prints what the topic has. The last envelopes of several partitions are picked by their times.
func (p *printer) printPast(ctx context.Context, spans []kafka.Span, options Options) error {
	var last []*kgo.Record
	var failed error
	err := kafka.Read(ctx, p.settings, spans, func(record *kgo.Record) bool {
		if options.All {
			failed = p.print(ctx, record)
		} else if record.Value != nil {
			last = append(last, record)
		}
		return failed == nil
	})
	slices.SortStableFunc(last, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	return cmp.Or(err, failed, p.print(ctx, last[max(len(last)-options.Last, 0):]...), p.out.Flush())
}

// learn reads on in the control topic.
func (p *printer) learn(ctx context.Context) (err error) {
	p.next, err = kafka.Scan(ctx, p.settings, control.Topic(p.job), p.next, func(record *kgo.Record) {
		b, err := control.Parse(record.Value)
		if err != nil {
			return // print tells of the records that it then cannot read
		}
		for _, at := range b.Epochs {
			p.names[at.Table.String()] = true
			if at.Table.String() != p.table {
				continue
			}
			if p.topic, p.epoch = at.Topic, at.Number; b.Layout != nil {
				p.epochs, p.codecs = append(p.epochs, at.Number), append(p.codecs, b.Encoding.Codec(p.job, b.Shape))
			}
		}
	})
	return err
}

// barrierTries is how often the control topic is read for a record's barrier. The two commit together, but do not show at the same moment.
const barrierTries = 50

func (p *printer) print(ctx context.Context, records ...*kgo.Record) (err error) {
	for _, record := range records {
		if record.Value == nil {
			continue
		}
		epoch := control.EpochOf(record)
		for tries := 0; epoch > p.epoch && tries < barrierTries && service.Sleep(ctx, time.Duration(tries)*10*time.Millisecond); tries++ {
			if err := p.learn(ctx); err != nil {
				return err
			}
		}
		err = envelope.ErrMalformed
		if after, _ := slices.BinarySearch(p.epochs, epoch+1); after > 0 {
			p.line, err = p.codecs[after-1].AppendJSON(p.line[:0], record.Value)
		}
		if err != nil {
			slog.Warn("passing over a record", "partition", record.Partition, "offset", record.Offset, "cause", err.Error())
		} else if _, err := p.out.Write(append(p.line, '\n')); err != nil {
			return err
		}
	}
	return nil
}
