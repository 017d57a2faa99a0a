package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// silence is how long a running process may go without a report before it counts as dead.
const silence = 10 * time.Second

// Pipeline is the latest report of each of a job's processes.
type Pipeline struct {
	Time time.Time `json:"time"`
	// Self is the asking process's own report. It is one of Reports, and nil for a command.
	Self *Report `json:"-"`
	// Reports has capture first, and then apply by group. Within each, the order is that of Peers.
	Reports       []*Report       `json:"reports"`
	Verifications []*Verification `json:"verifications,omitempty"`
}

// Peers returns the reports of the processes that share one task: capture, which has no group, or a group of apply.
// Those at work come first, and then the latest.
func (p *Pipeline) Peers(service, group string) []*Report {
	return slices.DeleteFunc(slices.Clone(p.Reports), func(r *Report) bool { return r.Service != service || r.Group != group })
}

// Replaced reports whether a peer has started since a process ended.
func (p *Pipeline) Replaced(ended *Report) bool {
	return slices.ContainsFunc(p.Peers(ended.Service, ended.Group), func(r *Report) bool { return r.Started.After(ended.Stopped) })
}

// Capture returns the active capture, or else the one that ran last. It is nil if none ever did.
func (p *Pipeline) Capture() *Report {
	if all := p.Captures(); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Captures returns the reports of capture. The first is Capture's.
func (p *Pipeline) Captures() []*Report { return p.Peers(Capture, "") }

// Members returns a group's members that run. If none does, it returns the one that ran last, if any.
func (p *Pipeline) Members(group string) (members []*Report) {
	for _, r := range p.Peers(Apply, group) {
		if members == nil || !r.State.Ended() {
			members = append(members, r)
		}
	}
	return members
}

// Groups returns the groups that have reported, sorted.
func (p *Pipeline) Groups() (groups []string) {
	for _, r := range p.Reports {
		if r.Service == Apply {
			groups = append(groups, r.Group)
		}
	}
	return slices.Compact(groups)
}

// Verification returns a group's last, or nil.
func (p *Pipeline) Verification(group string) *Verification {
	if i := slices.IndexFunc(p.Verifications, func(v *Verification) bool { return v.Group == group }); i >= 0 {
		return p.Verifications[i]
	}
	return nil
}

// Lag returns how far a group's target may be behind the source. It rises while either service is stuck or gone.
func (p *Pipeline) Lag(group string) (lag time.Duration) {
	for _, r := range append(p.Members(group), p.Capture()) {
		if r != nil {
			lag = max(lag, r.Lag(p.Time))
		}
	}
	return lag
}

// assemble reads the latest value of each key. Records that it cannot read are left out.
// self, if not nil, stands in for its stored report, which is older.
func assemble(latest map[string][]byte, self *Report, tablesOf func(key string, value []byte) []Table) *Pipeline {
	p := &Pipeline{Time: time.Now(), Self: self}
	if self != nil {
		p.Reports = append(p.Reports, self)
	}
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		switch kind, _, _ := strings.Cut(key, "/"); kind {
		case verifyKind:
			if v := new(Verification); control.Unmarshal(latest[key], Version, v) == nil {
				p.Verifications = append(p.Verifications, v)
			}
		case Capture, Apply:
			r := new(Report)
			if self != nil && key == self.key() || control.Unmarshal(latest[key], Version, r) != nil {
				continue
			}
			r.Tables = tablesOf(key, latest[tablesPrefix+key])
			if !r.State.Ended() && p.Time.Sub(r.Time) > silence {
				r.Died()
			}
			p.Reports = append(p.Reports, r)
		}
	}
	slices.SortStableFunc(p.Reports, func(a, b *Report) int {
		return cmp.Or(cmp.Compare(b.Service, a.Service), cmp.Compare(a.Group, b.Group), cmp.Compare(a.rank(), b.rank()), b.Time.Compare(a.Time))
	})
	return p
}

// rank is lower the closer a process is to doing its work.
func (r *Report) rank() int {
	switch {
	case r.State.Ended():
		return 3
	case r.State == Standby:
		return 2
	case r.State == Starting || r.State == Retrying:
		return 1
	}
	return 0
}
