// Package ddl reads the statements in the binlog of MySQL or MariaDB. It does no I/O.
//
// Parse says which tables a statement touches, and never misses one.
// Change.Alter says what a table looks like after an ALTER, but only where
// every old row provably kept every value. For the rest it returns a reason,
// and the caller reads the table again.
//
// TiDB's parser rejects much that MySQL accepts, and silently drops some of
// what it does accept. So this package's own lexer finds the tables and the
// clauses, and the parser gets one column definition at a time.
//
// A statement must be one that the server ran: nothing here validates it.
package ddl
