// Package mysqlconn is a connection to MySQL or MariaDB: login, TLS, timeouts, and which errors pass.
//
// Small queries go through go-mysql. Large results and the binlog are read below it,
// because it would copy each packet twice and allocate for each value.
package mysqlconn
