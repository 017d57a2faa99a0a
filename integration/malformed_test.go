package integration

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newMalformedJob returns a running job in step, whose topics have one partition.
func newMalformedJob(t *testing.T) (j *job, capture, apply *service) {
	t.Helper()
	t.Parallel()
	j = newJob(t, plain)
	j.createFence()
	j.createItems("items", 20)
	capture, apply = j.startSynced()
	return j, capture, apply
}

// put writes a record as a stray producer would, in a batch of its own and that many times.
func (j *job) put(topic string, times int, record kmsg.Record) {
	j.t.Helper()
	body := record.AppendTo(nil)[1:] // without the length, which is 0 so far
	compressor, err := kgo.DefaultCompressor(kgo.ZstdCompression())
	must(j.t, err)
	packed, codec := compressor.Compress(new(bytes.Buffer), append(binary.AppendVarint(nil, int64(len(body))), body...))
	batch := (&kmsg.RecordBatch{
		Magic: 2, Attributes: int16(codec), ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: 1, Records: packed,
		FirstTimestamp: recently, MaxTimestamp: recently,
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))

	topics, err := admin.ListTopics(j.t.Context(), topic)
	must(j.t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...))
	must(j.t, err)
	defer client.Close()
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 10_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, TopicID: topics[topic].ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}},
	}}
	for range times {
		response, err := request.RequestWith(j.t.Context(), client)
		must(j.t, err)
		must(j.t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
	}
}

// recently keeps retention away from stray records.
var recently = time.Now().UnixMilli()

func inEpoch(epoch []byte) []kmsg.Header { return []kmsg.Header{{Key: epochHeader, Value: epoch}} }

// awaitStopAndRepair wants apply to stop with a message and not a panic, which exits with 2, and the usual repair to work.
func (s *service) awaitStopAndRepair(texts ...string) {
	j := s.job
	j.t.Helper()
	s.awaitExit(1)
	s.mustPrint(append(texts, repairCommand)...)
	j.exec(gapWrites...)
	j.resync("--all")
	j.startApply()
	j.awaitRepair()
}

func TestMalformedRecordStopsApply(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(r *kmsg.Record){
		"from another producer": func(r *kmsg.Record) { r.Value, r.Headers = []byte("hello"), nil },
		"cut short":             func(r *kmsg.Record) { r.Value = r.Value[:14] },
		"with a huge length":    func(r *kmsg.Record) { r.Value = binary.AppendVarint(r.Value[:13], 1<<40) },
		"of an unknown epoch":   func(r *kmsg.Record) { r.Headers = inEpoch([]byte("9000000000000000000")) },
	} {
		t.Run(name, func(t *testing.T) {
			j, _, apply := newMalformedJob(t)
			apply.mayExit = true
			good := j.lastRecord(j.topic("items"), "")
			record := kmsg.Record{Key: good.Key, Value: good.Value, Headers: inEpoch(header(good, epochHeader))}
			spoil(&record)
			j.put(good.Topic, 1, record)
			apply.awaitStopAndRepair(good.Topic, "offset")
		})
	}
}

type jsonObject = map[string]json.RawMessage

// patched returns a JSON object with some members replaced.
func (j *job) patched(object []byte, members string) []byte {
	j.t.Helper()
	var all, some jsonObject
	must(j.t, json.Unmarshal(object, &all))
	must(j.t, json.Unmarshal([]byte("{"+members+"}"), &some))
	maps.Copy(all, some)
	text, err := json.Marshal(all)
	must(j.t, err)
	return text
}

func TestMalformedBarrierStopsApply(t *testing.T) {
	t.Parallel()
	// Each changes the table's real barrier. NEXT is its next epoch.
	for name, members := range map[string]string{
		"of no version":         `"version": "one"`,
		"without columns":       `"epochs": [NEXT], "shape": {}`,
		"with a missing key":    `"epochs": [NEXT], "shape": {"columns": [{"name": "id", "type": "int"}], "key": [{"column": 3}]}`,
		"from a missing column": `"epochs": [NEXT], "action": "alter", "from": [7, 9], "fill": [{}, {}]`,
		"without old values":    `"epochs": [NEXT], "action": "alter", "from": [0, -1]`,
		"with a missing link":   `"epochs": [NEXT], "action": "cascade", "cascade": {"steps": [{"link": 5, "old": [[]]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			j, _, apply := newMalformedJob(t)
			apply.mayExit = true
			good := j.lastRecord(j.name+"-millrace-control", j.topic("items"))
			epoch, err := strconv.Atoi(string(header(j.lastRecord(j.topic("items"), ""), epochHeader)))
			must(t, err)
			next := fmt.Sprintf(`{"topic": %q, "number": %d, "offsets": [0]}`, j.topic("items"), epoch+1)
			j.put(good.Topic, 1, kmsg.Record{Key: []byte("stray"), Value: j.patched(good.Value, strings.ReplaceAll(members, "NEXT", next))})
			apply.awaitStopAndRepair(good.Topic, "offset")
		})
	}
}

func TestMalformedRequestsAreIgnored(t *testing.T) {
	j, capture, _ := newMalformedJob(t)
	for _, value := range []string{
		"", "hello", "null", strings.Repeat("[", 1<<20), `{"version": 99, "all": true}`, `{"version": 1, "resync": 7}`,
		`{"version": 1, "resync": [null, {}]}`, `{"version": 1, "all": true, "resync": 7}`,
	} {
		j.put(j.name+"-millrace-requests", 1, kmsg.Record{Value: []byte(value)})
	}
	// Requests are handled in order.
	j.resync(j.name + ".fence")
	j.await("a resync", func() error { return unless(strings.Count(capture.output(), "snapshot finished") > 2, "not logged") })
	j.exec(gapWrites...)
	j.awaitRepair()
	j.wantOps("items", map[string]int{"r": 20, "d": 5, "u": 5, "c": 2})
}

func TestMalformedStateStopsCapture(t *testing.T) {
	t.Parallel()
	for name, members := range map[string]string{"of no version": `"version": "one"`, "without a shape": `"shape": null`} {
		t.Run(name, func(t *testing.T) {
			j, capture, _ := newMalformedJob(t)
			capture.stop()
			good := j.lastRecord(j.name+"-millrace-state", "items")
			j.put(good.Topic, 1, kmsg.Record{Key: good.Key, Value: j.patched(good.Value, members)})
			j.exec(gapWrites...)
			capture = j.startCapture()
			capture.awaitExit(1)
			capture.mustPrint("state record", "items")

			j.deleteTopic(good.Topic)
			j.resync("--all")
			j.startCapture()
			j.awaitRepair()
		})
	}
}
