// Package rules shapes a table's rows before they reach Kafka: it names a key,
// drops, masks, computes and casts columns, and filters rows. It does no I/O,
// and a result depends on nothing but the rules and the row, so the snapshot,
// the binlog and verify agree.
//
// The rules that match a table are merged by column, checked for contradictions,
// and compiled against the table's shape into a Plan, which is applied to each row.
package rules
