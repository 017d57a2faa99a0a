package main

import (
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// A mode is a configuration other than the default one. Its limit is Millrace with the default one, in the same run.
type mode struct {
	// The lines that each file gains: under kafka, under target, and at the top level.
	kafka, target, capture, apply string
	// reshaped is set if the target differs from the source on purpose, so that apply verify must judge it.
	reshaped bool
	registry bool
	// mysql makes the target a second MySQL. The limit of its snapshot is a direct load into it.
	mysql bool
	// debezium makes a connector's topics the input of apply, which is then timed alone.
	debezium bool
}

var wholeTransactions = mode{target: "  consistency: transaction\n"}

// typicalRules drop, redact, hash, filter, compute and cast. The filter passes every row, so that the rows written are the same.
const typicalRules = `rules:
  - match: '.*'
    drop: [due]
    mask: {note: redact, email: hash}
    salt: a-salt-for-the-benchmark
    where: 'status != "lost"'
    set: {gross: 'amount * 1.2'}
    cast: {amount: string}
`

const mergingRoute = "routes: [{match: '.*', merge: true, soft_delete: true, extra_columns: [op, commit_time]}]\n"

func modeScenarios(scale float64) []scenario {
	// least is the goal, as a multiple of the limit's speed.
	in := func(name string, m mode, rows int, least float64) scenario {
		s := churned("modes/"+name, []table{orders()}, rows, rowsPerTransaction, scale)
		s.mode, s.limits, s.snapshot, s.backlogs[0].goal = m, true, &goal{limit: least}, goal{limit: least}
		return s
	}
	// A MySQL target has one limit for its snapshot and another for its backlog, so each is a scenario.
	toMySQL := mode{mysql: true, reshaped: true}
	mysqlSnapshot, mysqlBacklog := in("mysql-target", toMySQL, 1_000_000, 0.6), in("mysql-target", toMySQL, 400_000, 0)
	mysqlSnapshot.backlogs, mysqlBacklog.snapshot = nil, nil

	fromDebezium := in("debezium-input", mode{apply: "input: debezium\n", debezium: true}, 300_000, 0)
	fromDebezium.format = "json"

	return []scenario{
		in("transaction", wholeTransactions, 1_000_000, 0.7),
		in("rules", mode{capture: typicalRules, reshaped: true}, 1_000_000, 0.8),
		in("routes", mode{apply: mergingRoute, reshaped: true}, 1_000_000, 0),
		in("registry", mode{kafka: "  decimals: string\n  debezium: {transactions: true}\n", registry: true}, 1_000_000, 0),
		mysqlSnapshot, mysqlBacklog, fromDebezium,
	}
}

// limitOf returns what a scenario is held against.
func (r *rig) limitOf(s scenario) copier {
	switch {
	case s.mode.mysql && len(s.backlogs) == 0:
		return &directLoad{rig: r, table: s.tables[0], db: r.newName()}
	case s.mode != mode{}:
		s.mode = mode{}
		return r.newJob(s)
	}
	return r.newDirectCopy(s)
}

// registryURL starts a stand-in for the schema registry, which is asked once for each table.
func (r *rig) registryURL() string {
	if r.registry == nil {
		r.registry = srfake.New()
	}
	return r.registry.URL()
}
