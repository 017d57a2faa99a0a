// Package registry is a client of a schema registry with Confluent's API, which Redpanda's also has.
package registry
