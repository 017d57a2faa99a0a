// Package debezium reads what a real Debezium MySQL connector leaves in Kafka: its change events, and its position.
//
// A record's schema, Connect's or Avro's, becomes a tree of nodes. A parser for its format puts the value of each node
// into a slot, and a converter per column turns slots into a row. Only the first record of a schema allocates.
package debezium
