// Package target keeps one consumer group's copy of a job's tables in a database. It holds what is the same for every
// kind of database: which table goes where and with which columns, the marks, the order of barriers, and the steps that
// each barrier takes. A Database spells those in its SQL.
//
// Its words:
//
//   - A mark is the offset of the next record to write from a partition. It commits with the rows.
//   - A Record is what is stored about a source table, and a Table is that record in one epoch, ready for writes.
//   - A Relation is a table in the database. Besides its target, a source table can have a stage, which is the copy
//     that a resync fills, and a ledger, which lists apply's rows in a target that also has rows of others.
//   - A stash holds the values of columns that the source lacks, while a resync rebuilds their table.
//   - A shard is one of the source tables that a route merges into one target.
package target
