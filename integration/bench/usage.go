package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// A stage is a process whose CPU time is reported.
type stage int

const (
	mysqld stage = iota
	capture
	connect
	kafka
	apply
	postgres
	stageCount
)

var stageNames = [stageCount]string{"mysqld", "capture", "Connect", "Kafka", "apply", "postgres"}

type (
	pids     [stageCount]int // zero where a stage takes no part
	cpuTimes [stageCount]time.Duration
)

// clockTick is the unit of /proc/PID/stat, which Linux fixes whatever its timer frequency.
const clockTick = 10 * time.Millisecond

// cpu returns the time that each process and its children, living or dead, have used so far.
func (p pids) cpu() cpuTimes {
	var times cpuTimes
	for s, pid := range p {
		if pid != 0 {
			times[s] = treeCPU(strconv.Itoa(pid))
		}
	}
	return times
}

func treeCPU(pid string) time.Duration {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return 0 // a child that has just ended, whose time passes to its parent
	}
	// The command name may hold spaces. utime, stime, cutime and cstime are the 12th to 15th fields after it.
	var total time.Duration
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) >= 15 {
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * clockTick
		}
	}
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
	for child := range strings.FieldsSeq(string(children)) {
		total += treeCPU(child)
	}
	return total
}

func (c cpuTimes) minus(earlier cpuTimes) cpuTimes {
	for s := range c {
		c[s] -= earlier[s]
	}
	return c
}

func (c cpuTimes) total() time.Duration {
	var sum time.Duration
	for _, d := range c {
		sum += d
	}
	return sum
}

// peakMegabytes returns the most resident memory that a running process has had.
func peakMegabytes(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("read the peak memory of process %d: %w", pid, err)
	}
	return kibibytes * 1024 / 1e6, nil
}

// A sample is what one run cost.
type sample struct {
	elapsed time.Duration
	cpu     cpuTimes
	peakMB  [stageCount]float64 // of the contender's own processes
}

// A meter measures from the moment that it is made.
type meter struct {
	pids  pids
	start time.Time
	base  cpuTimes
}

func startMeter(p pids) meter { return meter{pids: p, base: p.cpu(), start: time.Now()} }

func (m meter) read() sample {
	return sample{elapsed: time.Since(m.start), cpu: m.pids.cpu().minus(m.base)}
}
