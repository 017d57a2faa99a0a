package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const epochHeader = "millrace.epoch"

// topic works for the tables whose names need no escaping.
func (j *job) topic(table string) string {
	return j.name + "." + j.name + "." + table
}

// stableOffsets returns, for each partition that holds anything, how far a read_committed consumer can read.
func (j *job) stableOffsets(topic string) (map[int32]int64, error) {
	listed, err := admin.ListCommittedOffsets(j.t.Context(), topic)
	if err == nil {
		err = listed.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("list the offsets of %s: %w", topic, err)
	}
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			ends[o.Partition] = o.Offset
		}
	})
	return ends, nil
}

// awaitOffsets waits until a table's topic has grown to a size, in which markers and aborted records count too.
func (j *job) awaitOffsets(table string, size int64) {
	j.t.Helper()
	j.await("records of "+table, func() error {
		ends, err := j.stableOffsets(j.topic(table))
		if err != nil {
			return err
		}
		var sum int64
		for _, end := range ends {
			sum += end
		}
		return unless(sum >= size, "%d offsets of %d", sum, size)
	})
}

// eachRecord visits the records that are committed by now, in order within each partition.
func (j *job) eachRecord(topic string, visit func(*kgo.Record)) {
	j.t.Helper()
	var ends map[int32]int64
	j.await("topic "+topic, func() (err error) {
		ends, err = j.stableOffsets(topic)
		return err
	})
	// The last offset of a partition is a transaction's marker, so only a consumer that sees markers reaches it.
	consumer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	must(j.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(j.t.Context(), patience)
	defer cancel()
	for len(ends) > 0 {
		fetches := consumer.PollFetches(ctx)
		must(j.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			end := ends[r.Partition]
			if r.Offset < end && !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset+1 >= end {
				delete(ends, r.Partition)
			}
		})
	}
}

func header(r *kgo.Record, key string) []byte {
	for _, h := range r.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

// avroSchemas holds the schemas of a topic by the ten bytes that open a record in single-object encoding.
type avroSchemas map[[10]byte]avro.Schema

// schemas reads the key and value schemas of a topic from the control topic.
func (j *job) schemas(topic string) avroSchemas {
	j.t.Helper()
	schemas := avroSchemas{}
	j.eachRecord(j.name+"-millrace-control", func(r *kgo.Record) {
		var epoch struct {
			Topic       string `json:"topic"`
			KeySchema   string `json:"key_schema"`
			ValueSchema string `json:"value_schema"`
		}
		must(j.t, json.Unmarshal(r.Value, &epoch))
		for _, text := range []string{epoch.KeySchema, epoch.ValueSchema} {
			if epoch.Topic != topic || text == "" {
				continue
			}
			schema, err := avro.ParseWithCache(text, "", new(avro.SchemaCache))
			must(j.t, err)
			// Avro's fingerprint ignores logical types, and this library's does not.
			plain, err := avro.ParseWithCache(strings.ReplaceAll(text, `"logicalType"`, `"hint"`), "", new(avro.SchemaCache))
			must(j.t, err)
			fingerprint, err := plain.FingerprintUsing(avro.CRC64AvroLE)
			must(j.t, err)
			schemas[[10]byte(append([]byte{0xC3, 0x01}, fingerprint...))] = schema
		}
	})
	return schemas
}

// open returns the schema of a single-object encoding, and its body.
func (s avroSchemas) open(data []byte) (avro.Schema, []byte, error) {
	if len(data) >= 10 {
		if schema, ok := s[[10]byte(data)]; ok {
			return schema, data[10:], nil
		}
	}
	return nil, nil, fmt.Errorf("no schema in the control topic has the fingerprint of % .10x", data)
}

// toJSON decodes a single-object encoding, and prints it as JSON without the wrappers of unions.
func (s avroSchemas) toJSON(data []byte) ([]byte, error) {
	schema, body, err := s.open(data)
	if err != nil {
		return nil, err
	}
	return avroToJSON(schema, body)
}

func avroToJSON(schema avro.Schema, body []byte) ([]byte, error) {
	// Unlike avro.Unmarshal, a reader notices a body that is too short or too long.
	reader := avro.NewReader(bytes.NewReader(body), len(body)+1)
	value := readAvro(reader, schema)
	if reader.Error != nil {
		return nil, fmt.Errorf("decode Avro: %w", reader.Error)
	}
	if reader.Read(make([]byte, 1)); reader.Error == nil {
		return nil, fmt.Errorf("bytes are left after %v", value)
	}
	return json.Marshal(value)
}

func readAvro(reader *avro.Reader, schema avro.Schema) any {
	switch schema := schema.(type) {
	case *avro.RefSchema:
		return readAvro(reader, schema.Schema())
	case *avro.NullSchema:
		return nil
	case *avro.UnionSchema:
		branch := reader.ReadLong()
		if branch < 0 || branch >= int64(len(schema.Types())) {
			reader.ReportError("read union", "no such branch")
			return nil
		}
		return readAvro(reader, schema.Types()[branch])
	case *avro.RecordSchema:
		record := map[string]any{}
		for _, field := range schema.Fields() {
			record[field.Name()] = readAvro(reader, field.Type())
		}
		return record
	default:
		return reader.ReadNext(schema)
	}
}

// message is a record whose key, value and headers are bare JSON whatever the job's format, or nil where absent.
type message struct {
	record                     *kgo.Record
	key, value, oldKey, newKey json.RawMessage
}

// messages returns what is committed to the topic of a table.
func (j *job) messages(table string) []message {
	j.t.Helper()
	// The records come first: read earlier, the control topic might lack the schema of one.
	var records []*kgo.Record
	j.eachRecord(j.topic(table), func(r *kgo.Record) { records = append(records, r) })
	toJSON := func(data []byte) ([]byte, error) { return data, nil }
	switch j.capture.Kafka.Format {
	case formatAvro, "":
		if address := j.capture.More[registryKey]; address != "" {
			toJSON = j.registered(address)
		} else {
			toJSON = j.schemas(j.topic(table)).toJSON
		}
	case formatJSON:
		toJSON = payloadOf
	}
	decode := func(data []byte) json.RawMessage {
		if data == nil {
			return nil
		}
		text, err := toJSON(data)
		must(j.t, err)
		return text
	}
	var messages []message
	for _, r := range records {
		messages = append(messages, message{
			record: r, key: decode(r.Key), value: decode(r.Value),
			oldKey: header(r, "__debezium.oldkey"), newKey: header(r, "__debezium.newkey"),
		})
	}
	return messages
}

func payloadOf(data []byte) ([]byte, error) {
	var wrapped struct {
		Schema  json.RawMessage `json:"schema"`
		Payload json.RawMessage `json:"payload"`
	}
	if err := json.Unmarshal(data, &wrapped); err != nil {
		return nil, err
	}
	return wrapped.Payload, unless(wrapped.Schema != nil && wrapped.Payload != nil, "no schema and payload in %s", data)
}

// envelope is a Debezium change event. An image is nil where the event has none.
type envelope struct {
	Before image  `json:"before"`
	After  image  `json:"after"`
	Op     string `json:"op"`
}

// image is a row: the JSON of each value by column.
type image map[string]json.RawMessage

// envelopes returns the changes in the topic of a table, without the tombstones.
func (j *job) envelopes(table string) []envelope {
	j.t.Helper()
	var envelopes []envelope
	for _, m := range j.messages(table) {
		if m.value != nil {
			var e envelope
			must(j.t, json.Unmarshal(m.value, &e))
			envelopes = append(envelopes, e)
		}
	}
	return envelopes
}

// countOps returns how often each op is in the topic of a table.
func (j *job) countOps(table string) map[string]int {
	j.t.Helper()
	counts := map[string]int{}
	for _, e := range j.envelopes(table) {
		counts[e.Op]++
	}
	return counts
}

// awaitRecords returns the records of a topic, once it has at least count.
func (j *job) awaitRecords(topic string, count int) (records []*kgo.Record) {
	j.t.Helper()
	j.await("records in "+topic, func() error {
		records = nil
		j.eachRecord(topic, func(r *kgo.Record) { records = append(records, r) })
		return unless(len(records) >= count, "%d of %d", len(records), count)
	})
	return records
}

// awaitHolding returns the records whose value holds a text, once there are at least count.
func (j *job) awaitHolding(topic, text string, count int) (records []*kgo.Record) {
	j.t.Helper()
	j.await(text+" in "+topic, func() error {
		records = slices.DeleteFunc(j.awaitRecords(topic, 1), func(r *kgo.Record) bool { return !bytes.Contains(r.Value, []byte(text)) })
		return unless(len(records) >= count, "%d of %d", len(records), count)
	})
	return records
}
