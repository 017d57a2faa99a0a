// Package decode turns MySQL's two row formats, the binlog's and a SELECT's, into schema values.
//
// Compile prepares a Table from a shape. Table.Selected reads the rows of a SELECT, and Table.Bind
// returns the reader for the rows after a table map. The two formats differ in how they frame a value,
// and share what becomes of it: a row must give the same values whichever way it came.
package decode
