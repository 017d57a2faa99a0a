// Package control defines what capture and apply tell each other besides rows. Each kind of record has a topic:
//
//   - A Barrier tells apply of DDL, a resync or foreign-key actions.
//   - A Cut says how far the job's topics reach at one of capture's commits.
//   - A Request asks capture for a resync, a repair, a cut or a stop.
//
// A table's history is divided into epochs. Each record carries its epoch in a
// header, and a barrier starts the next one. Apply runs a barrier once, when it
// has written everything before it on every partition, and nothing after it.
package control
