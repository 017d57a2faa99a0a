package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Verification is the outcome of a group's last verify.
type Verification struct {
	Version  int       `json:"version"`
	Group    string    `json:"group"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	Tables   int64     `json:"tables"`
	Rows     int64     `json:"rows"`
	// Differences counts the missing, extra and different rows, and Differing names their tables.
	Differences int64    `json:"differences"`
	Differing   []string `json:"differing,omitempty"`
	// Unjudged counts the rows that never held still, and Skipped names the tables that were not compared.
	Unjudged int64    `json:"unjudged,omitempty"`
	Skipped  []string `json:"skipped,omitempty"`
	// Repaired is set if the differences were sent through the pipeline again and are gone.
	Repaired bool `json:"repaired,omitempty"`
	// Error is set if the run did not finish.
	Error string `json:"error,omitempty"`
}

// Unrepaired returns the number of rows that were found to differ and still do. v may be nil.
func (v *Verification) Unrepaired() int64 {
	if v == nil || v.Repaired {
		return 0
	}
	return v.Differences
}

// Store stores the outcome of a verify. Differences stay on record until a run has compared their tables again.
func (v Verification) Store(ctx context.Context, settings config.Kafka, job string) error {
	p, err := Read(ctx, settings, job)
	if err != nil {
		return err
	}
	v.Version = Version
	v.inherit(p.Verification(v.Group))
	return kafka.Put(ctx, settings, record(job, verifyKind+"/"+v.Group, v))
}

// inherit takes over the tables that differed in the last run, and that this run may not have looked at.
// The count is not kept by table, so it does not fall while there are any.
func (v *Verification) inherit(last *Verification) {
	if last.Unrepaired() == 0 {
		return
	}
	unseen := slices.DeleteFunc(slices.Clone(last.Differing), func(table string) bool { return v.Error == "" && !slices.Contains(v.Skipped, table) })
	if len(unseen) == 0 {
		return
	}
	if v.Repaired {
		v.Differences, v.Differing, v.Repaired = 0, nil, false
	}
	v.Differences = max(v.Differences, last.Differences)
	v.Differing = slices.Compact(slices.Sorted(slices.Values(append(unseen, v.Differing...))))
}

func (v *Verification) text() string {
	if v == nil {
		return ""
	}
	text := fmt.Sprintf("at %s, %d differences in %d rows of %d tables", service.Moment(v.Finished), v.Differences, v.Rows, v.Tables)
	for _, more := range [][2]string{{"in ", check.Some(v.Differing)}, {"skipped ", check.Some(v.Skipped)}, {"not finished: ", v.Error}} {
		if more[1] != "" {
			text += "; " + more[0] + more[1]
		}
	}
	if v.Repaired {
		text += "; repaired"
	}
	return text
}
