// Package compare decides whether a PostgreSQL or MySQL table equals the MySQL table that it mirrors.
//
// It is the judge of the integration tests and of the benchmark, so it imports no other package of this module: a
// fault in the product's type mapping cannot hide by being made twice. Each server renders its own values, and this
// package restates only the documented rules for what PostgreSQL cannot hold (zero dates, and NUL in text).
package compare
