// Package integration holds the black-box tests, which drive the built capture and apply binaries against real MySQL,
// PostgreSQL and Kafka servers. BROKER=embedded replaces Apache Kafka with an in-process broker.
//
// The servers are shared. Each test has its own job name and databases, and the services run with only the documented
// grants. A test that changes a whole server, or needs the whole machine, does not call t.Parallel and so runs alone.
//
// The harness is in the files that hold no test, each named for its subject:
//
//	main, servers             the shared servers, and servers of one test's own
//	job, config               a test's databases and configuration
//	service, output, memory   runs of the binaries, what they print, and what they hold
//	await                     waiting for conditions, above all for the target to equal the source
//	tables, load, random      what tests write to the source
//	binlog, proxy             positions and purges, and broken connections
//	topic, message, avro      reading and changing Kafka's topics
//	ledger_audit              the proof that a topic has each change once
//
// To add a regression case, add a file to testdata/cases; its README gives the format.
//
// The test cache does not see the binaries' sources, so run these tests with -count=1, as "make test" does.
package integration
