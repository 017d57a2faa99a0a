// Package catchup tells how far a group's target is behind the source, and waits for it.
// It asks only Kafka and the target, so any process can use it, whichever services run.
//
// "The target has everything up to now" takes two waits. Link.Sync waits until capture has published what the
// source has committed. Link.Now then notes the topics' ends as a Point, and Link.Await waits until the
// target's marks have passed it. Link.CatchUp does all three.
package catchup
