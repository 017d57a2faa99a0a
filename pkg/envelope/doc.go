// Package envelope writes and reads Debezium's change envelopes, in Avro and JSON.
//
// A table's shape is compiled once into a Codec; after that a row costs no allocation. connect.go holds the schemas,
// from which those of Avro are derived, and the writers follow their order of fields. A Reader takes only what
// these writers wrote. Package debezium reads the records of a real connector.
package envelope
