// Demo starts MySQL, Kafka, PostgreSQL and both services, and shows three tables and three changes arriving,
// then verify and whole transactions.
//
// Run it with "make demo", or with "make demo KEEP=1" to go on with SQL of your own.
package main
