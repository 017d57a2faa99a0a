// Bench measures Millrace beside Debezium and beside the databases' own limits, on real MySQL, PostgreSQL and Apache
// Kafka servers that it starts on loopback ports. Run it with "make bench"; ARGS=-list names the workloads.
//
// A scenario loads its source tables once. Every run of every contender takes its own snapshot of them and stops. Each
// backlog is then written once, and the runs replay it one after another, so all of them read the very same binlog.
// A run of Millrace or of a limit counts only if its target then equals the source.
//
// CPU time and memory are read from /proc, so it needs Linux.
package main
