package envelope

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// SideKind is one of the topics that Debezium writes beside the tables'.
type SideKind int

// The kinds.
const (
	SchemaChanges SideKind = iota
	Heartbeats
	Transactions
)

// Side encodes the records of one such topic. It is safe for concurrent use.
// Each method is for one kind. It builds Avro, from which JSON is derived.
type Side struct {
	Encoding
	frame
	job, topic string
	key, value *connectSchema
}

// Side returns the codec of a side topic.
func (e Encoding) Side(kind SideKind, job string) *Side {
	const common = "io.debezium.connector.common."
	s := &Side{Encoding: e, job: job}
	var key, value connectSchema
	switch kind {
	case SchemaChanges:
		s.topic = job
		key = record("io.debezium.connector.mysql.SchemaChangeKey", required("databaseName", "string"))
		value = schemaChangeSchema()
	case Heartbeats:
		s.topic = "__debezium-heartbeat." + job
		key = record(common+"ServerNameKey", required("serverName", "string"))
		value = record(common+"Heartbeat", required("ts_ms", "int64"))
	case Transactions:
		s.topic = job + ".transaction"
		count := record("event.collection", required("data_collection", "string"), required("event_count", "int64"))
		key = record(common+"TransactionMetadataKey", required("id", "string"))
		value = record(common+"TransactionMetadataValue", required("status", "string"), required("id", "string"), optional("event_count", "int64"),
			array(count.orNull()).orNull().as("data_collections"), required("ts_ms", "int64"))
	}
	s.key, s.value, s.frame = &key, &value, e.frame(&key, &value)
	return s
}

// Topic returns the topic's name.
func (s *Side) Topic() string { return s.topic }

// AvroSchemas returns the schemas of keys and values. They are empty in the JSON formats.
func (s *Side) AvroSchemas() (key, value string) { return s.avroSchemas(s.key, s.value) }

// finish frames a record. Every kind's key is one string.
func (s *Side) finish(keyText string, body []byte) (key, value []byte) {
	wrap := func(prefix, body []byte, c *connectSchema) []byte {
		if s.Format != Avro {
			body = (&Reader{in: body}).avroToJSON(nil, c)
		}
		return append(slices.Concat(prefix, body), s.suffix...)
	}
	return wrap(s.keyPrefix, appendAvroBytes(nil, keyText), s.key), wrap(s.valuePrefix, body, s.value)
}

// Heartbeat returns a record of Heartbeats.
func (s *Side) Heartbeat(nowMicros int64) (key, value []byte) {
	return s.finish(s.job, appendAvroLong(nil, nowMicros/1000))
}

// TransactionID names a transaction by its GTID, or else by src.File and src.Pos, where Debezium has the place of its BEGIN event.
func TransactionID(src *Source) string {
	if len(src.GTID) > 0 {
		return string(src.GTID)
	}
	return fmt.Sprintf("file=%s,pos=%d", src.File, src.Pos)
}

// Begin returns the record of Transactions that opens one.
func (s *Side) Begin(id string, commitMicros int64) (key, value []byte) {
	b := append(appendAvroBytes(appendAvroBytes(nil, "BEGIN"), id), avroNull, avroNull)
	return s.finish(id, appendAvroLong(b, commitMicros/1000))
}

// TableCount is the number of a transaction's envelopes in one table.
type TableCount struct {
	Name   schema.Name
	Events int64
}

// End returns the record of Transactions that closes one.
func (s *Side) End(id string, commitMicros int64, counts []TableCount) (key, value []byte) {
	var total int64
	for _, count := range counts {
		total += count.Events
	}
	b := appendAvroLong(append(appendAvroBytes(appendAvroBytes(nil, "END"), id), avroPresent), total)
	b = appendAvroArray(append(b, avroPresent), counts, func(b []byte, count TableCount) []byte {
		return appendAvroLong(appendAvroBytes(append(b, avroPresent), count.Name.String()), count.Events)
	})
	return s.finish(id, appendAvroLong(b, commitMicros/1000))
}
