package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hamba/avro/v2"
)

func TestEnvelopeSequence(t *testing.T) {
	t.Parallel()
	eachFormat(t, func(j *job) {
		j.createItems("items", 1)
		j.exec("CREATE TABLE notes (text VARCHAR(9))", "INSERT INTO notes VALUES ('a')")
		capture := j.startCapture()
		capture.awaitSnapshot("items")
		capture.awaitSnapshot("notes")
		j.exec(
			"INSERT INTO items VALUES (2, 'new')",
			"UPDATE items SET name = 'renamed' WHERE id = 2",
			"UPDATE items SET id = 3 WHERE id = 2",
			"DELETE FROM items WHERE id = 1",
			"UPDATE notes SET text = 'b'",
			"DELETE FROM notes",
			"INSERT INTO notes VALUES (NULL)")
		j.wantMessages("items",
			`r key={"id":1} before=null after={"id":1,"name":"item 1"}`,
			`c key={"id":2} before=null after={"id":2,"name":"new"}`,
			`u key={"id":2} before={"id":2,"name":"new"} after={"id":2,"name":"renamed"}`,
			`d key={"id":2} before={"id":2,"name":"renamed"} after=null newkey={"id":3}`,
			`tombstone key={"id":2}`,
			`c key={"id":3} before=null after={"id":3,"name":"renamed"} oldkey={"id":2}`,
			`d key={"id":1} before={"id":1,"name":"item 1"} after=null`,
			`tombstone key={"id":1}`)
		j.wantMessages("notes",
			`r key=null before=null after={"text":"a"}`,
			`u key=null before={"text":"a"} after={"text":"b"}`,
			`d key=null before={"text":"b"} after=null`,
			`c key=null before=null after={"text":null}`)
	})
}

// times are the three fields in which Debezium gives one instant.
type times struct {
	Milli int64 `json:"ts_ms"`
	Micro int64 `json:"ts_us"`
	Nano  int64 `json:"ts_ns"`
}

func (ts times) within(from, to time.Time) bool {
	return ts.Milli == ts.Micro/1000 && ts.Micro == ts.Nano/1000 && from.Unix() <= ts.Milli/1000 && ts.Milli <= to.UnixMilli()
}

// origin is the part of an envelope's source that a test can predict.
type origin struct {
	Connector string `json:"connector"`
	Name      string `json:"name"`
	Snapshot  string `json:"snapshot"`
	DB        string `json:"db"`
	Table     string `json:"table"`
	ServerID  int64  `json:"server_id"`
	GTID      string `json:"gtid"`
	File      string `json:"file"`
	Row       int    `json:"row"`
}

type metadata struct {
	times
	Source struct {
		times
		origin
		Pos int64 `json:"pos"`
	} `json:"source"`
}

// The test runs alone, so that the server's last transaction is its own.
func TestEnvelopeSource(t *testing.T) {
	for i, format := range formats {
		t.Run(format, func(t *testing.T) {
			j := newJob(t, sources[(i+1)%len(sources)])
			j.capture.Kafka.Format = format
			j.createItems("items", 1)
			j.startCapture().awaitSnapshot("items")

			start, from, earlier := time.Now(), j.binlogStatus(), j.gtidSet()
			j.exec("INSERT INTO items VALUES (2, 'first'), (3, 'second')")
			to := j.binlogStatus()
			messages := j.awaitMessages("items", 3)

			var read, inserted metadata
			must(t, json.Unmarshal(messages[0].value, &read))
			must(t, json.Unmarshal(messages[2].value, &inserted))
			if s := read.Source.Snapshot; s == "" || s == "false" {
				t.Errorf("source.snapshot of a read is %q", s)
			}
			want := origin{
				Connector: "mysql", Name: j.name, Snapshot: "false", DB: j.name, Table: "items",
				ServerID: j.sourceInt("SELECT @@server_id"), File: to.file, Row: 1,
				GTID: j.sourceRows(fmt.Sprintf("SELECT GTID_SUBTRACT(@@gtid_executed, '%s')", earlier))[0][0],
			}
			if diff := cmp.Diff(want, inserted.Source.origin); diff != "" {
				t.Errorf("source (-want +got):\n%s", diff)
			}
			if pos := inserted.Source.Pos; pos < from.offset || pos >= to.offset {
				t.Errorf("source.pos is %d, outside the transaction at %d to %d", pos, from.offset, to.offset)
			}
			if now := time.Now(); !inserted.within(start, now) || !inserted.Source.within(start, now) {
				t.Errorf("times %+v and %+v are not between %s and %s", inserted.times, inserted.Source.times, start, now)
			}
			checkFieldNames(t, messages[2].value)
		})
	}
}

func checkFieldNames(t *testing.T, value json.RawMessage) {
	t.Helper()
	var fields, source map[string]json.RawMessage
	must(t, json.Unmarshal(value, &fields))
	must(t, json.Unmarshal(fields["source"], &source))
	for want, got := range map[string]map[string]json.RawMessage{
		"after before op source transaction ts_ms ts_ns ts_us":                                                         fields,
		"connector db file gtid name pos query row sequence server_id snapshot table thread ts_ms ts_ns ts_us version": source,
	} {
		if names := strings.Join(slices.Sorted(maps.Keys(got)), " "); names != want {
			t.Errorf("got the fields %s, want %s", names, want)
		}
	}
}

// connectSchema is a schema as Kafka Connect's JSON converter writes it.
type connectSchema struct {
	Type   string          `json:"type"`
	Name   string          `json:"name"`
	Field  string          `json:"field"`
	Fields []connectSchema `json:"fields"`
}

func TestEnvelopeTypesAreDebeziums(t *testing.T) {
	t.Parallel()
	columns := []struct{ mysqlType, literal, connectType, payload string }{
		{"TINYINT", "-2", "int8", "-2"},
		{"SMALLINT", "-2", "int16", "-2"},
		{"SMALLINT UNSIGNED", "65535", "int32", "65535"},
		{"INT UNSIGNED", "4294967295", "int64", "4294967295"},
		{"BIGINT UNSIGNED", "18446744073709551615", "bytes org.apache.kafka.connect.data.Decimal", `"AP//////////"`},
		{"DECIMAL(5,2)", "-1.29", "bytes org.apache.kafka.connect.data.Decimal", `"/38="`},
		{"FLOAT", "1.5", "float", "1.5"},
		{"DOUBLE", "0.1", "double", "0.1"},
		{"BIT(1)", "1", "boolean", "true"},
		{"BIT(11)", "0x0102", "bytes io.debezium.data.Bits", `"AgE="`},
		{"VARBINARY(2)", "0xCAFE", "bytes", `"yv4="`},
		{"JSON", "'[1]'", "string io.debezium.data.Json", `"[1]"`},
		{"ENUM('a', 'b')", "'b'", "string io.debezium.data.Enum", `"b"`},
		{"SET('a', 'b')", "'a,b'", "string io.debezium.data.EnumSet", `"a,b"`},
		{"YEAR", "2001", "int32 io.debezium.time.Year", "2001"},
		{"DATE", "'1970-01-03'", "int32 io.debezium.time.Date", "2"},
		{"TIME", "'-00:00:01'", "int64 io.debezium.time.MicroTime", "-1000000"},
		{"DATETIME(3)", "'1970-01-01 00:00:01.5'", "int64 io.debezium.time.Timestamp", "1500"},
		{"DATETIME(4)", "'1970-01-01 00:00:01.5'", "int64 io.debezium.time.MicroTimestamp", "1500000"},
		{"TIMESTAMP", "'2001-02-03 04:05:06+00:00'", "string io.debezium.time.ZonedTimestamp", `"2001-02-03T04:05:06Z"`},
	}
	var definitions, literals []string
	for i, c := range columns {
		definitions, literals = append(definitions, fmt.Sprintf("c%d %s", i, c.mysqlType)), append(literals, c.literal)
	}
	j := newJob(t, plain)
	j.capture.Kafka.Format = formatJSON
	j.exec("CREATE TABLE kinds ("+strings.Join(definitions, ", ")+")", "INSERT INTO kinds VALUES ("+strings.Join(literals, ", ")+")")
	j.startCapture().awaitSnapshot("kinds")

	var value struct {
		Schema  connectSchema `json:"schema"`
		Payload envelope      `json:"payload"`
	}
	must(t, json.Unmarshal(j.awaitMessages("kinds", 1)[0].record.Value, &value))
	after := value.Schema.Fields[1]
	if topic := j.topic("kinds"); value.Schema.Name != topic+".Envelope" || after.Name != topic+".Value" || after.Field != "after" {
		t.Errorf("the envelope is %s, and its second field is %s of type %s", value.Schema.Name, after.Field, after.Name)
	}
	for i, c := range columns {
		field := after.Fields[i]
		got := strings.TrimSpace(field.Type+" "+field.Name) + " " + string(value.Payload.After[field.Field])
		if want := c.connectType + " " + c.payload; got != want {
			t.Errorf("%s: got %s, want %s", c.mysqlType, got, want)
		}
	}
}

func TestAvroSchemasCarryDebeziumsNames(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 1)
	j.startCapture().awaitSnapshot("items")
	record := j.awaitMessages("items", 1)[0].record
	schemas := j.schemas(record.Topic)
	for suffix, data := range map[string][]byte{".Key": record.Key, ".Envelope": record.Value} {
		schema, _, err := schemas.open(data)
		must(t, err)
		if named, ok := schema.(avro.NamedSchema); !ok || named.FullName() != record.Topic+suffix {
			t.Errorf("got the schema %s, want one named %s", schema, record.Topic+suffix)
		}
	}
}
