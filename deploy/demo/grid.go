package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
)

// A grid is a table as text. Its first row names the columns.
type grid [][]string

func (db *databases) sourceRows(table string) (grid, error) {
	result, err := db.source.Execute("SELECT * FROM " + table + " ORDER BY id")
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", table, err)
	}
	defer result.Close()
	rows := make(grid, 1+result.RowNumber())
	for column, field := range result.Fields {
		rows[0] = append(rows[0], string(field.Name))
		for row := range result.RowNumber() {
			value, err := result.GetString(row, column)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", table, err)
			}
			rows[1+row] = append(rows[1+row], strings.Clone(value)) // value points into a pooled buffer
		}
	}
	return rows, nil
}

func (db *databases) targetRows(ctx context.Context, table string) (grid, error) {
	result := db.target.PgConn().ExecParams(ctx, "SELECT * FROM st_"+table+" ORDER BY id", nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, fmt.Errorf("read st_%s: %w", table, result.Err)
	}
	rows := make(grid, 1+len(result.Rows))
	for column, field := range result.FieldDescriptions {
		rows[0] = append(rows[0], field.Name)
		for row, values := range result.Rows {
			rows[1+row] = append(rows[1+row], string(values[column]))
		}
	}
	return rows, nil
}

// show prints each source table beside its target.
func (db *databases) show(ctx context.Context, tables ...string) error {
	for _, table := range tables {
		source, err := db.sourceRows(table)
		if err != nil {
			return err
		}
		target, err := db.targetRows(ctx, table)
		if err != nil {
			return err
		}
		left := source.lines("MySQL " + sourceDB + "." + table)
		right := target.lines("PostgreSQL " + targetDB + ".st_" + table)
		fmt.Println()
		for i := range max(len(left), len(right)) {
			fmt.Printf("   %-34s │  %s\n", lineAt(left, i), lineAt(right, i))
		}
	}
	return nil
}

func (g grid) lines(title string) []string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, title)
	for _, row := range g {
		fmt.Fprint(w, "\n", strings.Join(row, "\t"))
	}
	w.Flush()
	return strings.Split(text.String(), "\n")
}

func lineAt(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return ""
}
