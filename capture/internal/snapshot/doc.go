// Package snapshot reads tables in chunks, in parallel and without locks. It brackets each chunk with two places
// in the binlog. The sequencer uses them to fit the chunk into the stream, or has it read again.
//
// A table is read in one of three ways: by ranges of its key (ranges.go), in one query if it has
// no key (keyless.go), or by a list of keys for a repair (repair.go).
package snapshot
