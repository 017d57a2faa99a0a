// Package status is what a job's services tell about themselves. Each process
// keeps a Report, and stores it in the job's status topic, where commands and
// the other services read it. A report holds no row data and no secret.
//
// A process writes through its Recorder. Readers get a Pipeline, which is every
// process's latest Report, and the status commands turn that into a Summary.
package status
