// Package consume is one member of apply's consumer group, and the data path of apply:
//
//	fetch.go      fills a queue for each partition (partition.go), within a bound in bytes
//	writer.go     has writers take what may be written now, or a barrier that is due
//	write.go      reduces what a writer took, and writes it with the partitions' marks
//	barriers.go   reads the control topic, and holds a partition at a barrier until that has run
//
// member.go starts these, and group.go follows the group's assignments. Beside the path, books.go stores the
// member's place, audit.go looks for what would make it wait for ever, and watch.go reports its progress.
//
// Two modes change the path. With whole transactions, one elected member (alone.go) writes from cut to cut
// (cuts.go). With a Debezium connector as the input, the barriers are made up from the records (debezium.go).
package consume
