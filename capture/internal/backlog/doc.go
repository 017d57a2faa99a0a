// Package backlog measures what the binlog holds past a job's position. It reads
// the binlog itself, so the answer is right whether or not capture runs.
package backlog
