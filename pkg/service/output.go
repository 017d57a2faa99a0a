package service

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
)

// Output prints a command's result for a person or, with --json, for a program.
type Output struct {
	command *cobra.Command
	json    *bool
}

// NewOutput gives a command the --json flag.
func NewOutput(command *cobra.Command) Output {
	return Output{command, command.Flags().Bool("json", false, "print JSON")}
}

// Printable is a result. It also marshals to JSON.
type Printable interface {
	// Print writes lines whose columns are separated by tabs.
	Print(io.Writer)
}

// Show prints a result.
func (o Output) Show(result Printable) error {
	if *o.json {
		encoder := json.NewEncoder(o.command.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	columns := tabwriter.NewWriter(o.command.OutOrStdout(), 0, 0, 2, ' ', 0)
	result.Print(columns)
	return columns.Flush()
}

// Line prints the cells of one line. Names and values stay text: one with a control character is quoted.
func Line(out io.Writer, cells ...string) {
	for i, cell := range cells {
		if strings.ContainsFunc(cell, unicode.IsControl) {
			cells[i] = strconv.Quote(cell)
		}
	}
	fmt.Fprintln(out, strings.Join(cells, "\t")) // the tab before an empty last cell stays, or the column would end there
}

// Moment spells a time for a person, or a dash for none.
func Moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.RFC3339)
}
