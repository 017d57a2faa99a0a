// Package announce writes what Debezium can publish besides rows: heartbeats, the bounds of
// transactions, and DDL. Apply needs none of it. The records go into the sequencer's batch,
// and what is still owed goes into the job's state, so a crash neither repeats nor loses any.
package announce
