// Package publish writes rows, barriers and state to Kafka, a transaction at a time.
//
// The sequencer and the snapshot's workers encode rows into a Batch (encode.go), and the job's one Publisher commits
// it (publisher.go, write.go) and sees to its markers (markers.go). The package also has the rest of capture's dealings
// with Kafka: fencing the last producer (recover.go), creating and checking topics, and reading requests.
package publish
