package verify

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// Print implements service.Printable.
func (r *Report) Print(out io.Writer) {
	if r.Differences > 0 {
		service.Line(out, "TABLE", "DIFFERENCE", "KEY", "COLUMNS")
		for _, t := range r.Tables {
			t.list(out, "")
			if t.After != nil {
				t.After.list(out, "still ")
			}
		}
		fmt.Fprintln(out)
	}
	service.Line(out, "TABLE", "ROWS", "RESULT")
	for _, t := range r.Tables {
		service.Line(out, t.Table, fmt.Sprint(t.latest().Rows), t.text())
	}
	fmt.Fprintln(out)
	for _, note := range r.Notes {
		service.Line(out, note)
	}
	verdict := "The target equals the source"
	switch {
	case r.Left > 0:
		verdict = "The target differs from the source"
	case !r.Equal:
		verdict = "Not every table could be compared"
	case r.Unjudged > 0:
		verdict = fmt.Sprintf("No difference, but %s never held still", count(r.Unjudged, "row"))
	}
	fmt.Fprintf(out, "%s: %s, %s, %s.\n", verdict, count(int64(len(r.Tables)), "table"), count(r.Rows, "row"), r.Finished.Sub(r.Started).Round(100*time.Millisecond))
}

func (r *Result) list(out io.Writer, prefix string) {
	for _, d := range r.Differences {
		if d.Copies > 0 {
			d.Key = count(d.Copies, "row") + " without a key"
		}
		service.Line(out, r.Table, prefix+strings.ReplaceAll(string(d.Kind), "_", " "), d.Key, strings.Join(d.Columns, ", "))
	}
}

func (r *Result) text() string {
	text := count(r.Count, "difference")
	switch {
	case r.Skipped != "":
		return "not compared: " + r.Skipped
	case r.Count == 0:
		text = "equal"
	case r.Cut:
		text += ", and the rest was not compared"
	}
	if r.After != nil {
		return text + "; after the repair, " + r.After.text()
	}
	if r.Unjudged > 0 {
		text += "; " + count(r.Unjudged, "row") + " not judged"
	}
	if r.Uncompared != nil {
		text += "; columns not compared: " + strings.Join(r.Uncompared, ", ")
	}
	return text
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
