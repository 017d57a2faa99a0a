// Package verify compares a group's target with the source, while writes go on.
//
// A Run (run.go) chooses the tables, and takes each through three steps (table.go):
//
//  1. Plan: match the source's columns with the target's, or find why the rows cannot be compared (plan.go).
//  2. Scan: read both sides, and note the keys whose rows are not the same. These are suspects
//     (scan.go, with lookups.go and buckets.go for keys that the sides do not order alike).
//  3. Judge: most suspects are changes on their way. Each is read again at a point that both sides
//     have reached, and is a difference only if no change explains it (judge.go, window.go).
//
// A repair then asks capture to send those rows again (repair.go). Verify itself never writes to the target.
//
// Rows are never kept. Package side reads them as text, package form turns each into a key and a hash,
// and a tally (sets.go) adds the source's and subtracts the target's, so that equal rows cancel out.
package verify
