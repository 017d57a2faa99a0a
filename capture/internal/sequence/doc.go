// Package sequence puts everything that capture publishes into one order: binlog rows, snapshot chunks and barriers.
// One goroutine owns all of its state, so the state that commits with a batch describes exactly the records up to it.
//
// Start with the loop in sequencer.go. It takes what other goroutines have read and adds it to one batch, which ship.go
// hands to the publisher. Shapes and chunks are read at some place in the binlog, so they wait until the stream has
// reached that place, and are used between two source transactions.
//
// Each table goes through these phases:
//
//	Gone      it does not exist, or is not wanted
//	Unknown   its shape is asked for
//	Waiting   its snapshot is due
//	Loading   chunks and changes are published
//	Live      changes are published
//
// Whatever the binlog does not spell out sends a table back: resync to Waiting if its rows are in doubt, rereadShape
// to Unknown if its shape is too, and retire to Gone.
//
// The files, by subject:
//
//	a run         sequencer, restore, ship, report, requests, stop
//	tables        catalog, table, phases, shapes, barriers
//	the binlog    events, transaction, undecided, xa, rows, held, announce
//	DDL           ddl, alter, hidden
//	snapshots     loads, chunks, seam
//	foreign keys  fk_links, fk_follow, fk_gather, fk_release, fk_unhooked
package sequence
