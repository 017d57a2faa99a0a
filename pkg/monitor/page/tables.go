package page

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/status"
)

// pageSize keeps an answer and the browser's work the same, however many tables the job has.
const pageSize = 25

// tableView is one page of the tables that match, and sums over all of them.
type tableView struct {
	Rows    []row `json:"rows,omitempty"`
	Total   int   `json:"total"`
	Matches int   `json:"matches"`
	Page    int   `json:"page"`
	Size    int   `json:"size"`
	// Unfinished counts the tables that are not yet streaming. The rest is of their snapshots; SecondsLeft is 0 while unknown.
	Unfinished  int   `json:"unfinished"`
	Read        int64 `json:"read"`
	Estimate    int64 `json:"estimate"`
	SecondsLeft int64 `json:"seconds_left"`
}

// row is capture's table, with the target and the lag from apply.
type row struct {
	status.Table
	Written int64 `json:"written"`
}

func (r *row) unfinished() bool { return r.Phase != status.Live && r.Phase != "" }

// urgency sorts snapshots under way first, and then those that wait.
func (r *row) urgency() int {
	switch {
	case r.Phase == status.Waiting:
		return 1
	case r.unfinished():
		return 0
	}
	return 2
}

func viewTables(p *status.Pipeline, q query) tableView {
	rows := join(p, q.group)
	v := tableView{Total: len(rows), Size: pageSize}
	v.sumSnapshots(rows)
	if find := strings.ToLower(strings.TrimSpace(q.find)); find != "" {
		rows = slices.DeleteFunc(rows, func(r *row) bool {
			return !strings.Contains(strings.ToLower(r.Name+"\n"+r.Topic+"\n"+r.Target+"\n"+string(r.Phase)), find)
		})
	}
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Or(order(q.sort, a, b), strings.Compare(a.Name, b.Name)) })
	v.Matches = len(rows)
	v.Page = min(max(q.page, 0), max(len(rows)-1, 0)/pageSize)
	for _, r := range rows[v.Page*pageSize : min((v.Page+1)*pageSize, len(rows))] {
		r.SecondsLeft = min(r.SecondsLeft, v.SecondsLeft)
		v.Rows = append(v.Rows, *r)
	}
	return v
}

func (v *tableView) sumSnapshots(rows []*row) {
	var pace float64 // rows a second
	for _, r := range rows {
		if !r.unfinished() {
			continue
		}
		v.Unfinished++
		v.Read += r.Rows
		v.Estimate += max(r.Estimate, r.Rows)
		if r.SecondsLeft > 0 {
			pace += float64(max(r.Estimate-r.Rows, 0)) / float64(r.SecondsLeft)
		}
	}
	if pace > 0 { // the workers of a table that finishes go on with the others
		v.SecondsLeft = int64(math.Round(float64(v.Estimate-v.Read) / pace))
	}
}

func order(by string, a, b *row) int {
	switch by {
	case "name":
		return 0
	case "lag":
		return cmp.Compare(b.LagRecords, a.LagRecords)
	case "published":
		return cmp.Compare(b.Out, a.Out)
	case "written":
		return cmp.Compare(b.Written, a.Written)
	}
	return a.urgency() - b.urgency()
}

// join sums each table up over the group's members, which each hold some of its partitions.
func join(p *status.Pipeline, group string) (rows []*row) {
	byName := map[string]*row{}
	find := func(name string) *row {
		if byName[name] == nil {
			byName[name] = &row{Table: status.Table{Name: name}}
			rows = append(rows, byName[name])
		}
		return byName[name]
	}
	if capture := p.Capture(); capture != nil {
		for _, table := range capture.Tables {
			find(table.Name).Table = table
		}
	}
	for _, member := range p.Members(group) {
		for _, table := range member.Tables {
			r := find(table.Name)
			r.Topic, r.Target = cmp.Or(r.Topic, table.Topic), cmp.Or(r.Target, table.Target)
			r.LagRecords += table.LagRecords
			r.Written += table.Out
		}
	}
	return rows
}
