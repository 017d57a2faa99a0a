// Package deadletter keeps the rows that the target refuses, each with its cause, in a compacted topic.
//
// A write stores its letters before it commits, so a crash in between loses none. A replay does not write
// the stored row, which may be stale by then: it asks capture to read the key again.
package deadletter
