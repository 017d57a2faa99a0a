package main

import "strings"

// A goal is the least speed wanted of Millrace, as multiples of the others' speeds. Zero sets none.
type goal struct{ peer, limit float64 }

// A scenario is a set of source tables, a snapshot of them, and backlogs that follow one another.
type scenario struct {
	name     string
	tables   []table
	rows     int    // in each table, before the backlogs
	format   string // capture's kafka.format, where it is not the default
	mode     mode
	snapshot *goal // nil if the snapshot only prepares for the backlogs
	backlogs []backlog

	peer, limits bool
	once         bool // one run is enough, since speed is not what it judges
	growth       growthStep
}

// A growthStep places a scenario in the growth check, which runs each shape at two sizes.
type growthStep int

const (
	noGrowth growthStep = iota
	growthSmall
	growthLarge
)

const snapshotPhase = "snapshot"

func (s scenario) workload(phase string) string { return s.name + "/" + phase }

func (s scenario) workloads() []string {
	var names []string
	if s.snapshot != nil {
		names = append(names, s.workload(snapshotPhase))
	}
	for _, b := range s.backlogs {
		names = append(names, s.workload(b.name))
	}
	return names
}

// scaled rounds down to a multiple of unit, and never to zero.
func scaled(count int, scale float64, unit int) int {
	return max(1, int(float64(count)*scale)/unit) * unit
}

// rowsPerTransaction is the size of a backlog's transactions, unless a workload is about another size.
const rowsPerTransaction = 100

func coreScenarios(scale float64) []scenario {
	rows := scaled(2_000_000, scale, len(mixed)*rowsPerTransaction)
	transactions := rows / rowsPerTransaction
	return []scenario{
		{
			name: "orders", tables: []table{orders()}, rows: rows, peer: true, limits: true,
			snapshot: &goal{peer: 10, limit: 0.6},
			// The mix comes last because the others expect every loaded row to be there.
			backlogs: []backlog{
				{name: "updates", pattern: "u", transactions: transactions, size: rowsPerTransaction, goal: goal{peer: 5, limit: 0.7}},
				{name: "single-row", pattern: "u", transactions: rows / 10, size: 1, goal: goal{peer: 5}},
				{name: "mix", pattern: mixed, transactions: transactions, size: rowsPerTransaction, goal: goal{peer: 5, limit: 0.7}},
			},
		},
		{name: "memory/20m", tables: []table{narrow()}, rows: scaled(20_000_000, scale, 1), once: true, snapshot: &goal{}},
		{
			name: "memory/5m", tables: []table{narrow()}, rows: 1, once: true,
			backlogs: []backlog{{name: "transaction", pattern: "i", transactions: 1, size: scaled(5_000_000, scale, 1)}},
		},
	}
}

var wideGoal = goal{peer: 3}

// churned is a snapshot, then as many mixed changes as there are rows.
func churned(name string, tables []table, rows, size int, scale float64) scenario {
	rows = scaled(rows, scale, len(mixed)*size)
	return scenario{
		name: name, tables: tables, rows: rows, snapshot: &wideGoal,
		backlogs: []backlog{{name: "backlog", pattern: mixed, transactions: rows / size, size: size, goal: wideGoal}},
	}
}

func repeated(name, pattern string, changes int, scale float64) scenario {
	transactions := scaled(changes/rowsPerTransaction, scale, len(pattern))
	return scenario{
		name: name, tables: []table{orders()}, rows: 1,
		backlogs: []backlog{{name: "backlog", pattern: pattern, transactions: transactions, size: rowsPerTransaction, goal: wideGoal}},
	}
}

// shapes are sized to keep the peer busy for some seconds.
func shapes(scale float64) []scenario {
	const rows = 300_000
	single := func(name string, t table, format string) scenario {
		s := churned(name, []table{t}, rows, rowsPerTransaction, scale)
		s.format = format
		return s
	}
	return []scenario{
		churned("sysbench", copies(sysbench(), 4), rows/4, rowsPerTransaction, scale),
		churned("200-columns", []table{manyColumns()}, 30_000, rowsPerTransaction, scale),
		churned("64kb-values", []table{largeValues()}, 2000, 10, scale),
		single("uuid-keys", uuidKeys(), ""),
		single("text-keys", textKeys(), ""),
		repeated("hot-row", "h", rows, scale),
		single("keyless", keyless(), ""),
		repeated("other-tables", strings.Repeat("o", 99)+"i", 3_000_000, scale),
		single("json", orders(), "json"),
		single("json-schemaless", orders(), "json_schemaless"),
		churned("1000-tables", copies(orders(), scaled(1000, scale, 1)), 100, 10, 1),
	}
}

func wideScenarios(scale float64) []scenario {
	all := shapes(scale)
	for i := range all {
		all[i].name = "wide/" + all[i].name
		all[i].peer = true
		all[i].limits = all[i].name == "wide/64kb-values" // here the target's work outweighs all of the peer's
	}
	return all
}

// growthScenarios runs each shape at a tenth of its size and in full. Both have the same name, so that -only
// cannot part them.
func growthScenarios(scale float64) []scenario {
	small, large := shapes(scale/10), shapes(scale)
	var all []scenario
	for i := range small {
		small[i].growth, large[i].growth = growthSmall, growthLarge
		for _, s := range []scenario{small[i], large[i]} {
			s.name, s.once = "growth/"+s.name, true
			all = append(all, s)
		}
	}
	return all
}
