// Apply reads a job's topics as a member of a consumer group, and keeps the target's tables equal to their sources.
//
// run.go is its data path, and serve.go what runs around it. Each other command has a file of its name.
package main
