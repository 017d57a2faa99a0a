// Package source asks the MySQL or MariaDB server about itself: its settings, the shapes of its
// tables, the end of its binlog, and how much of that a reader is sure to see. It only ever reads.
package source
