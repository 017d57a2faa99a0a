package main

import (
	"fmt"
	"strings"
)

// An operation is what one transaction of a backlog does.
type operation = byte

const (
	opInsert operation = 'i'
	opUpdate operation = 'u'
	opDelete operation = 'd'
	opHotRow operation = 'h' // updates the first row many times
	opOther  operation = 'o' // inserts into otherTable

	// mixed is 40% inserts, 40% updates and 20% deletes.
	mixed = "iuiud"

	// stride is a prime, so multiplying by it scatters row numbers without repeating one.
	stride = 1_299_709
)

// A backlog is written to MySQL while the contenders are stopped. Updates and deletes visit each row at most once,
// so transactions can run in parallel.
type backlog struct {
	name string
	// Each table receives transactions*size changes. The operations repeat in the order of pattern.
	pattern            string
	transactions, size int
	goal               goal
}

// rowNumber is the SQL expression for the row that change number i touches, in a table loaded with rows rows.
func (b backlog) rowNumber(rows int) string {
	return fmt.Sprintf("IF(SUBSTRING('%s', i DIV %d %% %d + 1, 1) = '%c', %d + i, i * %d %% %d)",
		b.pattern, b.size, len(b.pattern), opInsert, rows, stride, rows)
}

func (b backlog) operation(transaction int) operation { return b.pattern[transaction%len(b.pattern)] }

func (b backlog) deletes() bool { return strings.IndexByte(b.pattern, opDelete) >= 0 }

func (b backlog) statement(t table, rows, transaction int) string {
	first := transaction * b.size
	touched := series(first, b.size, b.rowNumber(rows))
	switch b.operation(transaction) {
	case opInsert:
		return t.insert(touched)
	case opUpdate:
		return fmt.Sprintf("UPDATE %s STRAIGHT_JOIN %s t ON %s SET t.%[4]s = t.%[4]s + 1", touched, t.name, t.matches(), counterColumn)
	case opDelete:
		return fmt.Sprintf("DELETE t FROM %s STRAIGHT_JOIN %s t ON %s", touched, t.name, t.matches())
	case opHotRow:
		return fmt.Sprintf("%s ON DUPLICATE KEY UPDATE %[2]s = %[2]s + 1", t.insert(series(first, b.size, "i * 0")), counterColumn)
	default:
		return orders().named(otherTable).insert(series(first, b.size, "i"))
	}
}

// changes counts the changes to one captured table.
func (b backlog) changes() int {
	total := 0
	for transaction := range b.transactions {
		if b.operation(transaction) != opOther {
			total += b.size
		}
	}
	return total
}
