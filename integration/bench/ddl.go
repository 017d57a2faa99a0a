package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var commonChanges = []struct{ what, clause string }{
	{"add a column", "ADD COLUMN channel VARCHAR(10) NOT NULL DEFAULT 'web'"},
	{"widen a column", "MODIFY email VARCHAR(200) NOT NULL"},
	{"rename a column", "RENAME COLUMN note TO remark"},
	{"drop a column", "DROP COLUMN due"},
	{"add an index", "ADD INDEX (status)"},
}

func ddlProbe() probe {
	p := probe{name: "live/ddl", once: true, large: true, measure: (*pipeline).ddl}
	for _, change := range commonChanges {
		p.figures = append(p.figures, figure{what: change.what, unit: "s", target: 1})
	}
	return p
}

// ddl times each change from its end in MySQL until an update made after it has arrived, which cannot overtake it.
func (p *pipeline) ddl(ctx context.Context) (seconds []float64, err error) {
	conn, err := p.rig.mysql.Connect(sourceDB)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for i, change := range commonChanges {
		if _, err := conn.Execute("ALTER TABLE " + p.table.name + " " + change.clause); err != nil {
			return nil, err
		}
		start, marker := time.Now(), -1-i
		if _, err := conn.Execute(fmt.Sprintf("UPDATE %s SET %s = %d WHERE id = 1", p.table.name, counterColumn, marker)); err != nil {
			return nil, err
		}
		if err := await(ctx, change.what, time.Millisecond, func() (bool, error) {
			var value int
			err := p.target.QueryRow(ctx, "SELECT "+counterColumn+" FROM "+p.table.target()+" WHERE id = 1").Scan(&value)
			return value == marker, errors.Join(err, p.running())
		}); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	return seconds, nil
}
