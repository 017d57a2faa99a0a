// Capture turns a snapshot and the binlog of MySQL tables into Debezium-style envelopes in Kafka.
//
// run.go is its data path, and start.go finds where that begins. serve.go repeats it after a passing
// error, and holds what outlives a run. Each command has a file of its name.
package main
