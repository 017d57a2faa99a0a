// Package integration holds the black-box tests, which drive the built capture and apply binaries against real MySQL,
// PostgreSQL and Kafka servers. BROKER=embedded replaces Apache Kafka with an in-process broker.
//
// The servers are shared. Each test has its own job name and databases, and the services run with only the documented
// grants. A test that changes a whole server, or needs the whole machine, does not call t.Parallel and so runs alone.
//
// To add a regression case, add a file to testdata/cases; its README gives the format.
//
// The test cache does not see the binaries' sources, so run these tests with -count=1, as "make test" does.
package integration
