package monitor

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-cdc/millrace/pkg/monitor/page"
	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// maxScrapes bounds the memory that scrapes of a job with many tables take at once.
const maxScrapes = 4

func metricsHandler(sample func() page.Sample) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(sample), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError})
}

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// define avoids the labels job and service, which scrapers set themselves.
func define(name, help string, labels ...string) metric {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	return metric{prometheus.NewDesc("millrace_"+name, help, append([]string{"pipeline", "component", "group"}, labels...), nil), kind}
}

var (
	buildInfo   = define("build_info", "Always 1. The label has the release.", "version")
	inState     = define("state", "1 for the state that the process is in, and 0 for the others.", "state")
	lag         = define("lag_seconds", "How far the process is behind. It rises while the process is stuck.")
	recordsIn   = define("input_records_total", "Rows or records read.")
	recordsOut  = define("output_records_total", "Records committed to Kafka or to the target.")
	failures    = define("errors_total", "Failures, also those that passed.")
	zeroDates   = define("zero_dates_total", "Zero and impossible dates that became NULL.")
	nuls        = define("nul_replacements_total", "Values in which NUL became U+FFFD.")
	tableOut    = define("table_output_records_total", "Records of a table committed to Kafka or to the target.", "table")
	tablesIn    = define("tables", "Captured tables in a phase.", "phase")
	rowsRead    = define("snapshot_rows_total", "Rows read by snapshots.")
	tableRead   = define("table_snapshot_read_rows", "Rows that a table's unfinished snapshot has read.", "table")
	tableSize   = define("table_snapshot_estimated_rows", "Rows that a table's unfinished snapshot is expected to read.", "table")
	tableLeft   = define("table_snapshot_remaining_seconds", "Time that a table's snapshot is expected to take yet.", "table")
	lagRecords  = define("lag_records", "Offsets by which the member's partitions are behind.")
	tableLag    = define("table_lag_records", "Offsets by which the member's partitions of a table are behind.", "table")
	partitions  = define("assigned_partitions", "Partitions that the member holds.")
	deadLetters = define("dead_letters_total", "Rows that the target refused, and that went to the dead-letter topic.")

	verifyTime     = define("verify_finished_timestamp_seconds", "When the group's last verify ended.")
	verifyComplete = define("verify_completed", "1 if the last verify ran to its end, and 0 if it failed.")
	verifyRows     = define("verify_compared_rows", "Rows that the last verify compared.")
	verifyDiffer   = define("verify_differing_rows", "Rows that the last verify found missing, extra or different, and did not repair.")
	verifyUnjudged = define("verify_unjudged_rows", "Rows that never held still during the last verify.")
	verifySkipped  = define("verify_skipped_tables", "Tables that the last verify did not compare.")
)

// collector exports this process alone, so that a sum over processes counts nothing twice.
type collector func() page.Sample

// Describe describes nothing, because the series depend on the service.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	p := c().Pipeline
	e := exporter{out, p.Self}
	e.put(buildInfo, 1, e.Release)
	for _, state := range stage.States {
		e.put(inState, one(e.State == state), string(state))
	}
	if e.State != status.Standby {
		e.putFloat(lag, e.Lag(p.Time).Seconds())
	}
	e.put(recordsIn, e.In)
	e.put(recordsOut, e.Out)
	e.put(failures, e.Errors)
	e.put(zeroDates, e.ZeroDates)
	e.put(nuls, e.NULs)
	for _, table := range e.Tables {
		e.put(tableOut, table.Out, table.Name)
	}
	if e.Service == status.Capture {
		e.capture()
	} else {
		e.apply(p.Verification(e.Group))
	}
}

type exporter struct {
	out chan<- prometheus.Metric
	*status.Report
}

func (e exporter) capture() {
	e.put(rowsRead, e.SnapshotRows)
	phases := map[status.Phase]int64{status.Waiting: 0, status.Loading: 0, status.Resyncing: 0, status.Repairing: 0, status.Live: 0}
	for _, table := range e.Tables {
		phases[table.Phase]++
		if table.Phase != status.Live {
			e.put(tableRead, table.Rows, table.Name)
			e.put(tableSize, table.Estimate, table.Name)
		}
		if table.SecondsLeft > 0 {
			e.put(tableLeft, table.SecondsLeft, table.Name)
		}
	}
	for phase, count := range phases {
		e.put(tablesIn, count, string(phase))
	}
}

func (e exporter) apply(v *status.Verification) {
	e.put(lagRecords, e.LagRecords)
	e.put(partitions, e.Partitions)
	e.put(deadLetters, e.DeadLetters)
	for _, table := range e.Tables {
		e.put(tableLag, table.LagRecords, table.Name)
	}
	if v != nil {
		e.putFloat(verifyTime, v.Finished.Sub(time.Unix(0, 0)).Seconds())
		e.put(verifyComplete, one(v.Error == ""))
		e.put(verifyRows, v.Rows)
		e.put(verifyDiffer, v.Unrepaired())
		e.put(verifyUnjudged, v.Unjudged)
		e.put(verifySkipped, int64(len(v.Skipped)))
	}
}

func (e exporter) put(m metric, value int64, labels ...string) {
	e.putFloat(m, float64(value), labels...)
}

func (e exporter) putFloat(m metric, value float64, labels ...string) {
	labels = append([]string{e.Job, e.Service, e.Group}, labels...)
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "\uFFFD")
	}
	e.out <- prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...)
}

// one is 1 for true and 0 for false.
func one(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}
