package verify

import (
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// Report is the outcome of a run. Of a row, it holds only the key.
type Report struct {
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// Equal is set if every table was compared, and no difference is left.
	Equal bool  `json:"equal"`
	Rows  int64 `json:"rows"`
	// Differences were found, and Left are those that are still there.
	Differences int64     `json:"differences"`
	Left        int64     `json:"left"`
	Unjudged    int64     `json:"unjudged"`
	Tables      []*Result `json:"tables"`
	Notes       []string  `json:"notes,omitempty"`
}

// Result is the outcome for one table.
type Result struct {
	Table  string `json:"table"`
	Target string `json:"target,omitempty"`
	// Rows counts the source's that were compared.
	Rows int64 `json:"rows"`
	// Count is the number of differences. Differences lists them, until the run has listed maxListed.
	Count       int64        `json:"count"`
	Differences []Difference `json:"differences,omitempty"`
	// Cut is set if the comparison ended early, because the table has more differences than a repair takes.
	Cut bool `json:"cut,omitempty"`
	// Unjudged counts the rows that changed during each attempt to judge them.
	Unjudged int64 `json:"unjudged,omitempty"`
	// Uncompared are the columns with a type override whose effect is not known.
	Uncompared []string `json:"uncompared_columns,omitempty"`
	// Skipped says why the table was not compared.
	Skipped string `json:"skipped,omitempty"`
	// After is the outcome after a repair.
	After *Result `json:"after_repair,omitempty"`

	name schema.Name
	// repair is nil if there is nothing to mend, or no way to.
	repair *control.Request
}

func newResult(name schema.Name) *Result { return &Result{Table: name.String(), name: name} }

// Kind is how the target differs.
type Kind string

// The kinds. The first three are of a row.
const (
	Missing       Kind = "missing"
	Extra         Kind = "extra"
	Different     Kind = "different"
	MissingTable  Kind = "missing_table"
	MissingColumn Kind = "missing_column"
	// OtherShape is a column or a key that is not published as the source and the rules have it.
	OtherShape Kind = "other_shape"
)

// Difference is one row, or something about the table.
type Difference struct {
	Kind    Kind     `json:"kind"`
	Key     string   `json:"key,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Copies is how many are missing or extra, of a row without a key.
	Copies int64 `json:"copies,omitempty"`
}

func (r *Result) latest() *Result {
	if r.After != nil {
		return r.After
	}
	return r
}

// sum fills in the totals.
func (r *Report) sum() {
	r.Finished, r.Equal = time.Now(), true
	for _, t := range r.Tables {
		now := t.latest()
		r.Rows += now.Rows
		r.Differences += t.Count
		r.Unjudged += now.Unjudged
		r.Left += now.Count
		if t.After != nil && t.After.Skipped != "" { // nothing shows that the repair worked
			r.Left += t.Count
		}
		r.Equal = r.Equal && now.Count == 0 && now.Skipped == ""
	}
}

// Verification returns what status, the page and the metrics show.
func (r *Report) Verification(group string) status.Verification {
	v := status.Verification{Group: group, Started: r.Started, Finished: r.Finished, Rows: r.Rows, Differences: r.Left, Unjudged: r.Unjudged}
	inDoubt := slices.ContainsFunc(r.Tables, func(t *Result) bool { return t.After != nil && t.After.Unjudged > 0 })
	v.Repaired = r.Differences > 0 && r.Left == 0 && !inDoubt
	if v.Repaired {
		v.Differences = r.Differences
	}
	for _, t := range r.Tables {
		if t.latest().Skipped != "" {
			v.Skipped = append(v.Skipped, t.Table)
		} else {
			v.Tables++
		}
		if t.latest().Count > 0 || t.Count > 0 && (v.Repaired || t.latest().Skipped != "") {
			v.Differing = append(v.Differing, t.Table)
		}
	}
	return v
}
