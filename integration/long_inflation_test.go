//go:build long

package integration

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// inflatedMegabytes leaves room for the largest legal record, and for the copies that are made while it is read.
const inflatedMegabytes = 500

// Each batch is a few kilobytes in Kafka, so one fetch brings them all.
func TestBatchesThatInflateHugely(t *testing.T) {
	for name, c := range map[string]struct{ megabytes, headers, batches int }{
		"one past the limit": {800, 0, 1}, "many below it": {50, 0, 40}, "empty headers": {0, 500_000, 60},
	} {
		record := kmsg.Record{Key: []byte("stray"), Value: make([]byte, c.megabytes<<20), Headers: make([]kmsg.Header, c.headers)}
		for kind, topic := range map[string]func(j *job) string{
			"table":   func(j *job) string { return j.topic("items") },
			"control": func(j *job) string { return j.name + "-millrace-control" },
		} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				j := newGapJob(t, plain)
				j.put(topic(j), c.batches, record)
				defer j.startCapture().watchMemory(inflatedMegabytes)()
				apply := j.startApply()
				defer apply.watchMemory(inflatedMegabytes)()
				apply.awaitStopAndRepair(topic(j), "offset")
			})
		}
		t.Run(name+"/requests", func(t *testing.T) {
			j := newGapJob(t, plain)
			j.put(j.name+"-millrace-requests", c.batches, record)
			defer j.startCapture().watchMemory(inflatedMegabytes)()
			j.startApply()
			j.exec(gapWrites...)
			j.awaitRepair()
		})
	}
}
