// Package service holds what both binaries do around their data path: the
// command line, exit codes, logging, signals and retries.
//
// It also defines the kinds of error that the rest of the code marks: Passing for
// one that is retried, and Private for one whose text must stay in the log.
package service
