package integration

import (
	"fmt"
	"strings"
)

func (d *drift) alterColumns() {
	t := pick(d.generator, d.tables...)
	clauses := d.clause(t)
	if d.IntN(4) == 0 {
		clauses += ", " + d.clause(t)
	}
	// Without strict mode MySQL cuts values to fit, where it would otherwise refuse most changes of type.
	d.do("SET sql_mode = %s", pick(d.generator, "DEFAULT", "''"))
	d.try("ALTER TABLE %s %s", t.name, clauses)
	d.do("SET sql_mode = DEFAULT")
	d.readSchema()
}

func (d *drift) place(t driftTable) string {
	return pick(d.generator, "", "", " FIRST", " AFTER "+pick(d.generator, t.columns...).name)
}

// columnName draws from few names, so that a dropped column's name comes back with another type.
func (d *drift) columnName() string {
	return pick(d.generator, "a", "b", "c", "e", "f", "g", "v")
}

func (d *drift) clause(t driftTable) string {
	anyColumn := pick(d.generator, t.columns...)
	free := where(t.columns, func(c driftColumn) bool { return t.loose() || !c.indexed })
	if len(free) == 0 {
		return d.addColumn(t)
	}
	c := pick(d.generator, free...)
	switch d.IntN(14) {
	case 0, 1, 2:
		return d.addColumn(t)
	case 3:
		return "DROP COLUMN " + c.name
	case 4:
		return "RENAME COLUMN " + anyColumn.name + " TO " + d.columnName()
	case 5:
		// Swapping a column that a foreign key refers to fails halfway in MySQL, and corrupts that key.
		return fmt.Sprintf("RENAME COLUMN %[1]s TO %[2]s, RENAME COLUMN %[2]s TO %[1]s", c.name, pick(d.generator, free...).name)
	case 6:
		return "MODIFY " + c.name + " " + c.sqlType + pick(d.generator, "", " NOT NULL") + d.place(t)
	case 7:
		return "MODIFY " + c.name + " " + d.sqlType()
	case 8:
		return "CHANGE " + c.name + " " + d.columnName() + " " + wider(c.sqlType) + d.place(t)
	case 9:
		return "MODIFY " + c.name + " " + wider(c.sqlType)
	case 10:
		return pick(d.generator, "ADD INDEX ("+c.name+")", "COMMENT 'changed'", "FORCE", "ALTER "+c.name+" SET DEFAULT "+d.value(c.sqlType))
	case 11:
		return "CONVERT TO CHARACTER SET " + pick(d.generator, "utf8mb4", "latin1", "utf8mb4 COLLATE utf8mb4_bin")
	case 12:
		return "DROP COLUMN " + c.name + ", ADD COLUMN " + c.name + " " + d.sqlType()
	}
	return pick(d.generator, "DROP PRIMARY KEY", "ADD PRIMARY KEY ("+c.name+")", "DROP PRIMARY KEY, ADD PRIMARY KEY ("+c.name+")",
		"DROP PRIMARY KEY, ADD PRIMARY KEY ("+c.name+", "+anyColumn.name+")", "DROP FOREIGN KEY "+t.name+"_ibfk_1")
}

func (d *drift) addColumn(t driftTable) string {
	sqlType := d.sqlType()
	definition := sqlType + pick(d.generator, "", " NOT NULL", " DEFAULT "+d.value(sqlType), " NOT NULL DEFAULT "+d.value(sqlType))
	if d.IntN(6) == 0 {
		definition = pick(d.generator, "DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6)", "INT DEFAULT (3 + 4)", "INT DEFAULT 5 INVISIBLE",
			"INT AS (LENGTH("+t.columns[0].name+")) "+pick(d.generator, "VIRTUAL", "STORED"))
	}
	return "ADD COLUMN " + d.columnName() + " " + definition + d.place(t)
}

func wider(sqlType string) string {
	return strings.NewReplacer("smallint", "int", "bigint", "bigint", "tinyint", "smallint", "int", "bigint", "(12)", "(40)",
		"(6,2)", "(12,4)", "float", "double", "datetime(3)", "datetime(6)", "'a','b','c'", "'b','z','a','c'").Replace(sqlType)
}

func (d *drift) alterTables() {
	defer d.readSchema()
	loose := where(d.tables, driftTable.loose)
	if len(loose) == 0 {
		d.createLoose(d.newName("loose"))
		return
	}
	t, other := pick(d.generator, loose...).name, pick(d.generator, loose...).name
	switch d.IntN(14) {
	case 0, 1:
		d.try("TRUNCATE %s", pick(d.generator, t, pick(d.generator, d.tables...).name))
	case 2:
		d.do("RENAME TABLE %s TO %s", t, d.newName(pick(d.generator, "loose", "_loose")))
	case 3:
		d.try("RENAME TABLE %[1]s TO _swap, %[2]s TO %[1]s, _swap TO %[2]s", t, other)
	case 4:
		d.do("DROP TABLE %s", t)
		d.createLoose(t)
	case 5:
		name := d.newName("loose")
		d.do("CREATE TABLE %s LIKE %s", name, t)
		d.try("INSERT INTO %s SELECT * FROM %s", name, t)
	case 6:
		d.try("CREATE TABLE %s SELECT * FROM %s", d.newName("loose"), t)
	case 7:
		d.cutOver(t)
	case 8, 9:
		d.alterPartitions(t)
	case 10:
		d.try("ALTER TABLE %s ENGINE = %s", t, pick(d.generator, "MyISAM", "InnoDB"))
	case 11:
		// The foreign keys of its children follow the table to its new name.
		d.do("ALTER TABLE %s RENAME TO %s", pick(d.generator, where(d.tables, func(t driftTable) bool { return !t.loose() })...).name,
			d.newName(pick(d.generator, "kin", "kin", "_kin")))
	case 12:
		d.do("DROP TABLE %s", t)
	default:
		if d.IntN(3) == 0 {
			d.do("DROP DATABASE %s", d.job.name)
			d.do("CREATE DATABASE %s", d.job.name)
			d.do("USE %s", d.job.name)
			d.createSchema()
		}
	}
}

// cutOver does what gh-ost and pt-online-schema-change do.
func (d *drift) cutOver(table string) {
	d.do("CREATE TABLE _ghost LIKE %s", table)
	d.try("INSERT INTO _ghost SELECT * FROM %s", table)
	d.try("ALTER TABLE _ghost ADD COLUMN %s INT DEFAULT 9", d.columnName())
	d.do("RENAME TABLE %[1]s TO _old, _ghost TO %[1]s", table)
	d.do("DROP TABLE _old")
}

func (d *drift) alterPartitions(table string) {
	d.try("ALTER TABLE %s %s", table, rangePartitions)
	if d.IntN(3) > 0 {
		d.try("ALTER TABLE %s %s", table, pick(d.generator, "DROP PARTITION p0", "TRUNCATE PARTITION p1", "REMOVE PARTITIONING",
			"REORGANIZE PARTITION p0, p1 INTO (PARTITION p1 VALUES LESS THAN (12))"))
		return
	}
	spare := d.newName("loose")
	d.do("CREATE TABLE %s LIKE %s", spare, table)
	d.try("ALTER TABLE %s REMOVE PARTITIONING", spare)
	d.try("ALTER TABLE %s EXCHANGE PARTITION p1 WITH TABLE %s", table, spare)
}
