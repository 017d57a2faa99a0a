// Package stack runs throw-away MySQL, PostgreSQL and Kafka servers for the demo, the tests and the benchmark. It can
// add PgBouncer, Kafka Connect with Debezium, and TLS from an authority of its own.
//
// Servers listen on free loopback ports and keep their data in temporary folders. Neither a process nor a folder
// outlives the program that started it, even when that program is killed with SIGKILL.
//
// Programs are downloaded on first use into the folder "millrace" of [os.UserCacheDir]: MySQL and PostgreSQL (and Java
// and Maven, where they are missing) from conda-forge, and Apache Kafka from Maven Central. Under root, the databases
// run as the user "nobody". If that user cannot enter root's cache folder, their downloads are unpacked into the
// system's cache folder instead (/var/cache/millrace on Linux).
//
// These environment variables change the defaults:
//
//	BROKER                     "embedded" or "kafka"; see [EmbeddedFromEnv]
//	MILLRACE_MYSQL_VERSION     version to download instead of 8.4, such as 8.0.33; "mariadb" unpacks Debian's MariaDB
//	MILLRACE_POSTGRES_VERSION  version to download instead of 17
//	MILLRACE_MYSQL_BIN         folder that holds mysqld, whatever its version
//	MILLRACE_POSTGRES_BIN      folder that holds postgres and initdb, likewise
//	MILLRACE_MARIADB_ROOT      folder that holds usr/sbin/mariadbd, as Debian lays it out
//	MILLRACE_KAFKA_LIBS        folder that holds the jars of Apache Kafka 4.x
//	JAVA_HOME                  Java 17 or later
package stack
