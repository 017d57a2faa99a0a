package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
)

// message is a record whose key, value and headers are bare JSON whatever the job's format, or nil where absent.
type message struct {
	record                     *kgo.Record
	key, value, oldKey, newKey json.RawMessage
}

// messages returns what is committed to the topic of a table.
func (j *job) messages(table string) []message {
	j.t.Helper()
	// The records come first: read earlier, the control topic might lack the schema of one.
	var records []*kgo.Record
	j.eachRecord(j.topic(table), func(r *kgo.Record) { records = append(records, r) })
	toJSON := func(data []byte) ([]byte, error) { return data, nil }
	switch j.capture.Kafka.Format {
	case formatAvro, "":
		if address := j.capture.More[registryKey]; address != "" {
			toJSON = j.registered(address)
		} else {
			toJSON = j.schemas(j.topic(table)).toJSON
		}
	case formatJSON:
		toJSON = payloadOf
	}
	decode := func(data []byte) json.RawMessage {
		if data == nil {
			return nil
		}
		text, err := toJSON(data)
		must(j.t, err)
		return text
	}
	var messages []message
	for _, r := range records {
		messages = append(messages, message{
			record: r, key: decode(r.Key), value: decode(r.Value),
			oldKey: header(r, "__debezium.oldkey"), newKey: header(r, "__debezium.newkey"),
		})
	}
	return messages
}

func payloadOf(data []byte) ([]byte, error) {
	var wrapped struct {
		Schema  json.RawMessage `json:"schema"`
		Payload json.RawMessage `json:"payload"`
	}
	if err := json.Unmarshal(data, &wrapped); err != nil {
		return nil, err
	}
	return wrapped.Payload, unless(wrapped.Schema != nil && wrapped.Payload != nil, "no schema and payload in %s", data)
}

// awaitMessages returns the first messages of a table's topic, once it has at least count.
func (j *job) awaitMessages(table string, count int) []message {
	j.t.Helper()
	var messages []message
	j.await("messages of "+table, func() error {
		messages = j.messages(table)
		return unless(len(messages) >= count, "%d of %d", len(messages), count)
	})
	return messages
}

// outline describes a message in a line that is the same in every format.
func (m message) outline(t *testing.T) string {
	t.Helper()
	show := func(text json.RawMessage) string {
		var value any
		if text != nil {
			must(t, json.Unmarshal(text, &value))
		}
		sorted, err := json.Marshal(value)
		must(t, err)
		return string(sorted)
	}
	if m.value == nil {
		return "tombstone key=" + show(m.key)
	}
	var fields map[string]json.RawMessage
	must(t, json.Unmarshal(m.value, &fields))
	line := fmt.Sprintf("%s key=%s before=%s after=%s",
		strings.Trim(string(fields["op"]), `"`), show(m.key), show(fields["before"]), show(fields["after"]))
	if m.newKey != nil {
		line += " newkey=" + show(m.newKey)
	}
	if m.oldKey != nil {
		line += " oldkey=" + show(m.oldKey)
	}
	return line
}

func (j *job) wantMessages(table string, want ...string) {
	j.t.Helper()
	var got []string
	for _, m := range j.awaitMessages(table, len(want)) {
		got = append(got, m.outline(j.t))
		if header(m.record, epochHeader) == nil {
			j.t.Errorf("no %s header on %s", epochHeader, m.outline(j.t))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		j.t.Errorf("messages of %s (-want +got):\n%s", table, diff)
	}
}

// envelope is a Debezium change event. An image is nil where the event has none.
type envelope struct {
	Before image  `json:"before"`
	After  image  `json:"after"`
	Op     string `json:"op"`
}

// image is a row: the JSON of each value by column.
type image map[string]json.RawMessage

// envelopes returns the changes in the topic of a table, without the tombstones.
func (j *job) envelopes(table string) []envelope {
	j.t.Helper()
	var envelopes []envelope
	for _, m := range j.messages(table) {
		if m.value != nil {
			var e envelope
			must(j.t, json.Unmarshal(m.value, &e))
			envelopes = append(envelopes, e)
		}
	}
	return envelopes
}

// countOps returns how often each op is in the topic of a table.
func (j *job) countOps(table string) map[string]int {
	j.t.Helper()
	counts := map[string]int{}
	for _, e := range j.envelopes(table) {
		counts[e.Op]++
	}
	return counts
}

func (j *job) wantOps(table string, want map[string]int) {
	j.t.Helper()
	if diff := cmp.Diff(want, j.countOps(table)); diff != "" {
		j.t.Errorf("ops in the topic of %s (-want +got):\n%s", table, diff)
	}
}
