// Package savepoint names positions of a job, and takes it back to one. Savepoints
// lie in the status topic, so that taking one needs neither capture nor a transaction.
package savepoint
