// Package foreign turns the records of a Debezium connector into capture's, so that the rest of apply knows one format.
//
// Debezium writes no barriers, so nothing says where a table's shape changed. A table therefore has every column
// that any of its records had, and all but the key may be NULL. Cover finds that shape, and a Translator fills it.
package foreign
