//go:build interop

package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func (p *peer) testApplyReads(t *testing.T) {
	// Outside the default mode Debezium cannot send a TIME beyond one day, or a year as late as 9999 in nanoseconds.
	for name, c := range map[string]struct {
		avro     bool
		settings map[string]string
		kinds    []kind
	}{
		"json":         {kinds: everyKind},
		"avro":         {kinds: everyKind, avro: true},
		"connect":      {kinds: kindsWithout("tm", "tm6", "dtm6"), settings: map[string]string{"time.precision.mode": "connect", "value.converter.decimal.format": "NUMERIC"}},
		"microseconds": {kinds: kindsWithout("tm", "tm6"), avro: true, settings: map[string]string{"time.precision.mode": "microseconds", "column.propagate.source.type": ".*"}},
		"nanoseconds":  {kinds: kindsWithout("tm", "tm6", "dtm"), settings: map[string]string{"time.precision.mode": "nanoseconds", "tombstones.on.delete": "false"}},
		"isostring":    {kinds: kindsWithout("tm", "tm6"), settings: map[string]string{"time.precision.mode": "isostring", "provide.transaction.metadata": "true", "heartbeat.interval.ms": "500"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, settings := newJob(t, gtid), map[string]string{}
			if maps.Copy(settings, c.settings); c.avro {
				address := j.useRegistry().url
				for _, side := range []string{"key", "value"} {
					settings[side+".converter"], settings[side+".converter.schema.registry.url"] = "RegistryConverter", address
				}
			}
			j.createKinds(c.kinds)
			j.exec("CREATE TABLE notes (text VARCHAR(9))", "INSERT INTO notes VALUES ('a'), ('a'), ('b')")
			j.applyFrom(p.startConnector(j, settings), c.kinds)
		})
	}
}

// applyFrom checks that apply follows a connector through every operation, a crash, a new column, a new table and its own replacement.
func (j *job) applyFrom(c *connector, kinds []kind) {
	j.t.Helper()
	j.apply.Name, j.apply.More["input"] = c.name, "debezium"
	c.awaitRecords(c.topic("kinds"), 3)
	apply := j.startApply()
	j.awaitEqual()
	j.changeKinds(kinds)
	j.exec("DELETE FROM notes WHERE text = 'a' LIMIT 1", "UPDATE notes SET text = 'c' WHERE text = 'b'")
	c.awaitRecords(c.topic("kinds"), kindsRecords-2) // the tombstones may be off
	j.awaitEqual()

	apply.kill()
	j.exec("ALTER TABLE kinds ADD note VARCHAR(9)", "UPDATE kinds SET note = 'new' WHERE id = 1", "TRUNCATE notes", "INSERT INTO notes VALUES ('d')")
	j.startApply()
	j.awaitEqual()
	j.createItems("later", 3)
	j.awaitEqual()

	// Then capture replaces the connector, and the same tables go on.
	c.stop()
	j.stopAll()
	for _, own := range []string{"jobs", "tables", "marks"} {
		j.execTarget("DELETE FROM millrace_" + own + " WHERE consumer_group = '" + c.name + "-millrace'")
	}
	j.apply.More["target.data_save_mode"] = "adopt_data"
	j.exec("UPDATE kinds SET note = 'between'", "DELETE FROM later WHERE id = 1", "UPDATE notes SET text = 'e'")
	j.insertKinds(append(slices.Clone(kinds), kind{low: "'a'", high: "'b'"}), 20)
	j.capture.More["source.take_over"] = takeOverFrom(c.name)
	j.apply.Name, j.apply.More["input"] = j.name, "capture"
	j.startCapture()
	j.startApply()
	j.awaitEqual()
}

func takeOverFrom(connector string) string {
	return fmt.Sprintf("{offsets_topic: %s, connector: %s}", stack.ConnectOffsetsTopic, connector)
}

func (p *peer) testTakeOver(t *testing.T) {
	// A heartbeat moves the offset past the last transaction. Without one it stays inside.
	for _, heartbeat := range []string{"0", "100"} {
		t.Run("heartbeat "+heartbeat, func(t *testing.T) {
			t.Parallel()
			eachSource(t, func(j *job) { p.takeOver(j, heartbeat) })
		})
	}
}

func (p *peer) takeOver(j *job, heartbeat string) {
	j.createItems("items", 2)
	c := p.startConnector(j, map[string]string{"heartbeat.interval.ms": heartbeat})
	c.awaitRecords(c.topic("items"), 2)
	j.exec("INSERT INTO items VALUES (3, 'earlier')", "INSERT INTO items VALUES (4, 'last'), (5, 'last')")
	c.awaitRecords(c.topic("items"), 5)
	c.stop()
	j.exec("INSERT INTO items VALUES (6, 'between')")

	j.capture.More["source.take_over"] = takeOverFrom("nobody")
	j.captureCommand(1).mustPrint("has no offset of a connector named")

	j.capture.More["source.take_over"] = takeOverFrom(c.name)
	j.startCapture().awaitStreaming()
	j.exec("INSERT INTO items VALUES (7, 'after')")
	var got string
	j.await("the last insert", func() error {
		got = ""
		for _, e := range j.envelopes("items") {
			got += e.Op + string(e.After["id"])
		}
		return unless(strings.HasSuffix(got, "c7"), "only %s", got)
	})
	// From an offset inside a transaction all of it must follow, because Debezium may not have sent its end.
	if got != "c4c5c6c7" && (heartbeat == "0" || got != "c6c7") {
		j.t.Errorf("capture sent %s", got)
	}
}
