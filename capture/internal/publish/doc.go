// Package publish writes rows, barriers and state to Kafka, a transaction at a time.
//
// The sequencer and the snapshot's workers encode rows into a Batch (encode.go), and the job's one Publisher commits
// it (publisher.go, write.go). The package also has the rest of capture's dealings with Kafka: creating and checking
// topics, fencing the last producer, and reading requests.
package publish
