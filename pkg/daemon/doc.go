// Package daemon runs a service's data path with everything that tells of it: its report in Kafka, the page, metrics and alerts.
package daemon
