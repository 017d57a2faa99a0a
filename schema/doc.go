// Package schema describes MySQL tables and the one form that a column's value
// takes inside Millrace, whether it came from a SELECT or from the binlog.
// It does no I/O.
package schema
