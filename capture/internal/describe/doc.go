// Package describe reads table shapes and creates their topics. It runs beside
// the stream, which a table under a lock or a slow broker must not hold up.
package describe
