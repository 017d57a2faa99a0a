// Package binlog follows a MySQL or MariaDB server's binlog.
//
// A Client opens a Stream at a position. The Stream reads raw events on a goroutine of its own, and delivers
// them in batches. It unpacks what is compressed, and makes MariaDB's events read like MySQL's. Whoever takes
// the batches shows each event to a Tracker, which knows the transaction and the position between transactions.
//
// The two servers differ most in their GTIDs: MySQL's are in gtids.go, and MariaDB's in domains.go.
package binlog
