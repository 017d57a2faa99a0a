package main

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const (
	memoryTargetMB = 256
	// growthTolerance is how much the cost of a row may rise with ten times the input: the small runs are noisy.
	growthTolerance = 1.25
	absent          = "–"
)

type report struct {
	results []result
	figures []figure
}

func (r report) markdown(opts options) string {
	var sized []result
	for _, res := range r.results {
		if res.growth == noGrowth {
			sized = append(sized, res)
		}
	}
	return fmt.Sprintf("Scale %g on %d cores. Medians of %d runs of Millrace and the limits, and of %d of the peer; "+
		"one run for memory/, growth/, live/idle and the peer on wide/.\n", opts.scale, runtime.NumCPU(), opts.runs, opts.peerRuns) +
		throughputTable(sized) + liveTable(r.figures) + cpuTable(sized) + memoryTable(sized) + growthTable(r.results)
}

// section renders nothing without rows.
func section(title, note string, header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "\n### %s\n\n%s\n\n", title, note)
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
	}
	return out.String()
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func thousands(value float64) string {
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func microsPerRow(d time.Duration, rows int) float64 { return d.Seconds() * 1e6 / float64(rows) }

// describe is the line printed as soon as a run ends.
func (s sample) describe(rows int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%.2f s, %s rows/s; CPU µs/row:", s.elapsed.Seconds(), thousands(float64(rows)/s.elapsed.Seconds()))
	for st, name := range stageNames {
		if s.cpu[st] > 0 || s.peakMB[st] > 0 {
			fmt.Fprintf(&out, " %s %.2f", name, microsPerRow(s.cpu[st], rows))
		}
		if s.peakMB[st] > 0 {
			fmt.Fprintf(&out, " (%.0f MB)", s.peakMB[st])
		}
	}
	return out.String()
}

// countCell takes zero for a figure that was not measured.
func countCell(value float64) string {
	if value == 0 {
		return absent
	}
	return thousands(value)
}

func (r result) rateCell(c contender) string {
	if r.failed[c] {
		return "**failed**"
	}
	return countCell(r.rate(c))
}

func (r result) ratioCell(other contender, target float64) string {
	if r.rate(millrace) == 0 || r.rate(other) == 0 {
		return absent
	}
	ratio := r.rate(millrace) / r.rate(other)
	if target == 0 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.2f× (%g×, %s)", ratio, target, verdict(ratio >= target))
}

func throughputTable(results []result) string {
	var rows [][]string
	for _, r := range results {
		rows = append(rows, []string{
			r.name, thousands(float64(r.rows)), r.rateCell(millrace), r.rateCell(peer), r.rateCell(limit),
			r.ratioCell(peer, r.goal.peer), r.ratioCell(limit, r.goal.limit),
		})
	}
	return section("Rows a second",
		"Millrace is timed from the launch of capture to the last commit in PostgreSQL. The peer is the capture stage of "+
			"Debezium "+stack.DebeziumVersion+" alone, timed until its last record is in Kafka: its JDBC sink was not available, and "+
			"a sink could only slow it. The limit is the direct pipe for a snapshot, and PostgreSQL's own upsert for a backlog. "+
			"For modes/ it is Millrace with its defaults, but for a MySQL target's snapshot mysqldump piped into mysql. "+
			"modes/debezium-input is apply alone on a connector's topics, against apply alone on capture's json topics.",
		[]string{"Workload", "Rows", contenderNames[millrace], contenderNames[peer], contenderNames[limit], "Against the peer (target)", "Against the limit (target)"},
		rows)
}

func liveTable(figures []figure) string {
	var rows [][]string
	for _, f := range figures {
		median, target := slices.Sorted(slices.Values(f.values))[len(f.values)/2], absent
		if f.target > 0 {
			target = fmt.Sprintf("%g, %s", f.target, verdict(median <= f.target))
		}
		rows = append(rows, []string{f.workload, f.what, fmt.Sprintf("%.2f %s", median, f.unit), target})
	}
	return section("Latency, idling and restart",
		"Latency runs from the start of the statement in MySQL to the commit's timestamp in PostgreSQL.",
		[]string{"Workload", "Figure", "Millrace", "Target"}, rows)
}

func cpuTable(results []result) string {
	var rows [][]string
	for _, r := range results {
		for c := range contenderCount {
			s, ok := r.median(c)
			if !ok {
				continue
			}
			row := []string{r.name, contenderNames[c]}
			for _, used := range s.cpu {
				cell := absent
				if used > 0 {
					cell = fmt.Sprintf("%.2f", microsPerRow(used, r.rows))
				}
				row = append(row, cell)
			}
			rows = append(rows, append(row, fmt.Sprintf("%.2f", s.cpu.total().Seconds()/s.elapsed.Seconds())))
		}
	}
	return section("CPU per row", "Microseconds in the median run, children included. The direct pipe's two clients are left out, and a MySQL target counts under postgres.",
		slices.Concat([]string{"Workload", "Contender"}, stageNames[:], []string{"Cores busy"}), rows)
}

func (r result) peakMB(c contender, of stage) float64 {
	var peak float64
	for _, s := range r.samples[c] {
		peak = max(peak, s.peakMB[of])
	}
	return peak
}

func memoryTable(results []result) string {
	var rows [][]string
	for _, r := range results {
		if r.rate(millrace) == 0 {
			continue
		}
		captureMB, applyMB := r.peakMB(millrace, capture), r.peakMB(millrace, apply)
		rows = append(rows, []string{
			r.name, countCell(captureMB), countCell(applyMB), verdict(max(captureMB, applyMB) <= memoryTargetMB), countCell(r.peakMB(peer, connect)),
		})
	}
	return section("Peak memory",
		"Resident MB, the highest of all runs. Connect's is the peak of its one JVM so far, whose heap is sized for speed.",
		[]string{"Workload", "capture", "apply", fmt.Sprintf("Target of %d", memoryTargetMB), "Connect"}, rows)
}

func growthTable(results []result) string {
	var rows [][]string
	for _, small := range results {
		i := slices.IndexFunc(results, func(r result) bool { return r.name == small.name && r.growth == growthLarge })
		if small.growth != growthSmall || i < 0 {
			continue
		}
		large := results[i]
		row := []string{small.name, thousands(float64(small.rows)) + " → " + thousands(float64(large.rows))}
		before, okBefore := small.median(millrace)
		after, okAfter := large.median(millrace)
		if !okBefore || !okAfter {
			rows = append(rows, append(row, absent, absent, absent, "**failed**"))
			continue
		}
		input := float64(large.rows) / float64(small.rows)
		elapsed := after.elapsed.Seconds() / before.elapsed.Seconds()
		cpu := after.cpu.total().Seconds() / before.cpu.total().Seconds()
		rows = append(rows, append(row, fmt.Sprintf("%.1f×", elapsed), fmt.Sprintf("%.1f×", cpu),
			fmt.Sprintf("%.0f → %.0f", slices.Max(before.peakMB[:]), slices.Max(after.peakMB[:])),
			verdict(max(elapsed, cpu) <= input*growthTolerance)))
	}
	return section("Growth",
		fmt.Sprintf("Millrace with ten times the input. Time and CPU may grow by %g times as much as the input does.", growthTolerance),
		[]string{"Workload", "Rows", "Time", "CPU", "Peak MB", "Target"}, rows)
}
