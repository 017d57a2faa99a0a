package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These tests write what a Debezium connector would. TestInterop runs a real one.

// connectorEvent returns a record of the table items. Columns are written as "name type, …", and the first is the key.
func (j *job) connectorEvent(partition int32, columns, op, before, after string) *kgo.Record {
	var fields []string
	for column := range strings.SplitSeq(columns, ", ") {
		name, typ, _ := strings.Cut(column, " ")
		fields = append(fields, fmt.Sprintf(`{"type":%q,"field":%q}`, typ, name))
	}
	record := &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[`+
		`{"type":"struct","optional":true,"field":"before","fields":[%[1]s]},{"type":"struct","optional":true,"field":"after","fields":[%[1]s]},`+
		`{"type":"struct","field":"source","fields":[{"type":"string","field":"db"},{"type":"string","field":"table"},{"type":"int64","field":"ts_ms"}]},`+
		`{"type":"string","field":"op"}]},"payload":{"before":%s,"after":%s,"source":{"db":%q,"table":"items","ts_ms":1},"op":%q}}`,
		strings.Join(fields, ","), before, after, j.name, op)}
	if op != "t" { // apply takes the key's values from the images
		record.Key = fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[%s]},"payload":{}}`, fields[0])
	}
	return record
}

func TestApplyFollowsAConnectorsSchemas(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.apply.More["input"] = "debezium"
	const first, wider, fewer = "id int32, name string", "id int64, name string, size int32", "id int64, size int32"
	j.startApply()
	j.putRecords(j.topic("items"), 2,
		j.connectorEvent(0, first, "r", "null", `{"id":1,"name":"a"}`), j.connectorEvent(1, first, "r", "null", `{"id":2,"name":"b"}`))
	j.awaitRows("SELECT * FROM st_items ORDER BY id", "1|a", "2|b")
	j.putRecords(j.topic("items"), 2,
		j.connectorEvent(0, wider, "c", "null", `{"id":5000000000,"name":"c","size":7}`),
		j.connectorEvent(1, first, "c", "null", `{"id":3,"name":"late"}`),
		j.connectorEvent(1, first, "c", "null", `{"id":3,"name":"late"}`), // a connector repeats records after a restart
		j.connectorEvent(1, fewer, "u", `{"id":2,"size":0}`, `{"id":2,"size":8}`),
		j.connectorEvent(0, fewer, "d", `{"id":1,"size":0}`, "null"), &kgo.Record{Key: []byte("1")})
	j.awaitRows("SELECT * FROM st_items ORDER BY id", "2||8", "3|late|", "5000000000|c|7")
}

func TestApplyStopsWhereAConnectorCannotBeFollowed(t *testing.T) {
	t.Parallel()
	for want, record := range map[string]func(*job) *kgo.Record{
		"schemas.enable":  func(*job) *kgo.Record { return &kgo.Record{Value: []byte(`{"after":{"id":2},"op":"c"}`)} },
		"schema_registry": func(*job) *kgo.Record { return &kgo.Record{Value: []byte("\x00\x00\x00\x00\x01\x02")} },
		"its key has changed": func(j *job) *kgo.Record {
			return j.connectorEvent(0, "n int32, id int32", "c", "null", `{"n":2,"id":2}`)
		},
		"column n has changed": func(j *job) *kgo.Record {
			return j.connectorEvent(0, "id int32, n boolean", "c", "null", `{"id":2,"n":true}`)
		},
		"one partition": func(j *job) *kgo.Record { return j.connectorEvent(0, "id int32, n int32", "t", "null", "null") },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, plain)
			j.apply.More["input"] = "debezium"
			j.putRecords(j.topic("items"), 2, j.connectorEvent(0, "id int32, n int32", "r", "null", `{"id":1,"n":1}`), record(j))
			j.applyCommand(1).mustPrint(want)
		})
	}
}

func TestTakeOverStartsAtAConnectorsOffset(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 1)
	at := j.binlogStatus()
	j.exec("INSERT INTO items VALUES (2, 'unsent')")
	store := func(more string) {
		j.putRecords(j.name+"-offsets", 3, &kgo.Record{
			Partition: 2, Key: []byte(`["old",{"server":"old"}]`), Value: fmt.Appendf(nil, `{"file":%q,"pos":%d%s}`, at.file, at.offset, more),
		})
	}
	j.capture.More["source.take_over"] = "{offsets_topic: " + j.name + "-offsets, connector: old}"
	store(`,"snapshot":"INITIAL"`)
	j.captureCommand(1).mustPrint("has not finished its snapshot")
	store("")
	j.startCapture()
	j.wantMessages("items", `c key={"id":2} before=null after={"id":2,"name":"unsent"}`)
}
