// Package stage sums a job's processes up by what they do: capture, and each group of apply.
//
// Rates need earlier reports too, which a Meter keeps.
package stage
