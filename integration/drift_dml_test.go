package integration

import "fmt"

func (d *drift) cell(c driftColumn) string {
	if d.IntN(12) == 0 {
		return "NULL"
	}
	return d.value(c.sqlType)
}

func (d *drift) insert(verb string, t driftTable, rows int) {
	columns := t.writable()
	d.try("%s INTO %s (%s) VALUES %s", verb, t.name, list(len(columns), func(i int) string { return columns[i].name }),
		list(rows, func(int) string {
			return "(" + list(len(columns), func(i int) string { return d.cell(columns[i]) }) + ")"
		}))
}

func (d *drift) someRows(t driftTable) string {
	c := pick(d.generator, t.columns[0], pick(d.generator, t.columns...))
	return fmt.Sprintf("%s %s %s LIMIT %d", c.name, pick(d.generator, "=", ">=", "<="), d.value(c.sqlType), 1+d.IntN(3))
}

// write changes rows in one of the tables.
func (d *drift) write(tables []driftTable) {
	if len(tables) == 0 {
		return
	}
	t := pick(d.generator, tables...)
	c := pick(d.generator, t.writable()...)
	switch d.IntN(10) {
	case 0, 1, 2:
		d.insert("INSERT IGNORE", t, 1+d.IntN(10))
	case 3:
		d.insert("REPLACE", t, 1)
	case 4, 5, 6:
		d.try("UPDATE IGNORE %s SET %s = %s WHERE %s", t.name, c.name, d.cell(c), d.someRows(t))
	case 7:
		d.try("DELETE FROM %s WHERE %s", t.name, d.someRows(t))
	default:
		d.bringKeyBack(t, tables)
	}
}

// bringKeyBack frees a key and uses it again at once, and then offers it children. An action that reaches the target
// late would take those too.
func (d *drift) bringKeyBack(t driftTable, tables []driftTable) {
	columns := t.writable()
	key := columns[0]
	value := d.value(key.sqlType)
	if d.IntN(2) == 0 {
		d.try("DELETE FROM %s WHERE %s = %s", t.name, key.name, value)
	} else {
		d.try("UPDATE %[1]s SET %[2]s = %[3]d WHERE %[2]s = %[4]s", t.name, key.name, 17+d.IntN(50), value)
	}
	d.try("INSERT IGNORE INTO %s SET %s", t.name, list(len(columns), func(i int) string {
		if i == 0 {
			return key.name + " = " + value
		}
		return columns[i].name + " = " + d.cell(columns[i])
	}))
	d.insert("INSERT IGNORE", pick(d.generator, tables...), 10)
}

func (d *drift) writes(tables []driftTable) {
	for range 1 + d.IntN(3) {
		d.write(tables)
	}
}

func (d *drift) transaction() {
	d.do("BEGIN")
	d.writes(d.tables)
	if d.IntN(2) == 0 {
		d.do("SAVEPOINT s")
		d.writes(d.tables)
		d.do("%s s", pick(d.generator, "ROLLBACK TO", "ROLLBACK TO", "RELEASE SAVEPOINT"))
		d.writes(d.tables)
	}
	d.do("%s", pick(d.generator, "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"))
}

// xa writes to other tables between PREPARE and the end, since the prepared rows stay locked.
func (d *drift) xa() {
	inside, outside := where(d.tables, driftTable.loose), where(d.tables, func(t driftTable) bool { return !t.loose() })
	if d.IntN(3) > 0 {
		inside, outside = outside, inside
	}
	id := "'" + d.newName(d.job.name+"-") + "'"
	d.do("XA START %s", id)
	d.writes(inside)
	d.do("XA END %s", id)
	if d.IntN(5) == 0 {
		d.do("XA COMMIT %s ONE PHASE", id)
		return
	}
	d.do("XA PREPARE %s", id)
	d.writes(outside)
	if d.IntN(4) == 0 {
		d.toggleCapture()
	}
	d.do("XA %s %s", pick(d.generator, "COMMIT", "COMMIT", "ROLLBACK"), id)
}

func (d *drift) unusualSession() {
	setting := pick(d.generator, [2]string{"foreign_key_checks", "0"}, [2]string{"foreign_key_checks", "0"},
		[2]string{dialect("binlog_transaction_compression", "binlog_annotate_row_events"), "ON"}, [2]string{"binlog_row_image", "MINIMAL"},
		[2]string{"binlog_row_image", "NOBLOB"}, [2]string{"binlog_format", "STATEMENT"})
	d.do("SET %s = %s", setting[0], setting[1])
	d.writes(d.tables)
	d.do("SET %s = DEFAULT", setting[0])
}
