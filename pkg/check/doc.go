// Package check collects what a service needs from its servers, so that every problem is reported at once.
//
// The same List is what the check command prints and what keeps a service from starting.
package check
