// Package mysql is MySQL as a target.Database. Rows go in as multi-row statements, with values as literals.
//
// DDL commits by itself there, which shapes most of the package. A crash can fall between a barrier's DDL and its books,
// so each step with DDL is safe to repeat. And DDL in the middle of a source transaction would show half of it, so it
// runs on a second connection where it can: see held.go.
package mysql
