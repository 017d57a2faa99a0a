// Package charset converts a column's bytes to UTF-8 exactly as MySQL would.
//
// MySQL's legacy character sets differ in places from the standards of the same
// name, and several have no standard. So their tables come from the server.
package charset
