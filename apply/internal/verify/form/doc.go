// Package form brings rows from both databases into one form, in which equal rows are equal bytes.
//
// A Parser reads the text that a server prints into values. A Form does to the source's values what the target's
// types would, and turns a row of either side into a Digest: its key and a hash.
//
// The package restates the mappings of docs/types.md on purpose. It calls none of capture's decoders
// and none of apply's encoders, so that a fault in those shows as a difference.
package form
