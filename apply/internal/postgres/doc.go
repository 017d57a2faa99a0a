// Package postgres is PostgreSQL as a target.Database. New rows go in by binary COPY, and the rest as one binary array
// per column. DDL is part of the transaction there, so a barrier commits whole or not at all.
package postgres
