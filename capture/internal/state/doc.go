// Package state defines what capture stores in its compacted state topic. Each
// record commits in the same Kafka transaction as the rows that it accounts for.
package state
