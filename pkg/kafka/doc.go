// Package kafka holds what both services need to reach the brokers: a client with their login and limits,
// topics and their offsets, and reading or writing a few records with a client of its own.
//
// Clients read committed records only. Errors are classified: see Classify.
package kafka
