package integration

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDebeziumsOptions(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.capture.Kafka.Format = formatSchemaless
	j.capture.More["kafka.decimals"] = "string"
	j.capture.More["kafka.debezium"] = "{schema_changes: true, transactions: true, truncates: true, heartbeat: 200ms}"
	j.exec("CREATE TABLE prices (id INT PRIMARY KEY, price DECIMAL(5,2))", "INSERT INTO prices VALUES (1, -0.1)")
	j.startCapture()
	j.startApply()
	j.awaitEqual()
	j.exec("INSERT INTO prices VALUES (2, 2), (3, 3)", "TRUNCATE prices", "ALTER TABLE prices ADD note TEXT", "INSERT INTO prices VALUES (4, 4.5, 'a')")
	j.awaitEqual()
	j.wantMessages("prices",
		`r key={"id":1} before=null after={"id":1,"price":"-0.10"}`,
		`c key={"id":2} before=null after={"id":2,"price":"2.00"}`,
		`c key={"id":3} before=null after={"id":3,"price":"3.00"}`,
		`t key=null before=null after=null`,
		`c key={"id":4} before=null after={"id":4,"note":"a","price":"4.50"}`)

	var second struct {
		Transaction struct {
			ID    string `json:"id"`
			Order int    `json:"total_order"`
		} `json:"transaction"`
	}
	must(t, json.Unmarshal(j.messages("prices")[2].value, &second))
	if second.Transaction.Order != 2 {
		t.Errorf("the second row's transaction is %+v", second.Transaction)
	}
	var got []string
	for _, r := range j.awaitRecords(j.name+".transaction", 2)[:2] {
		text, _, _ := strings.Cut(string(r.Value), `,"ts_ms"`)
		got = append(got, text)
	}
	if diff := cmp.Diff([]string{
		fmt.Sprintf(`{"status":"BEGIN","id":%q,"event_count":null,"data_collections":null`, second.Transaction.ID),
		fmt.Sprintf(`{"status":"END","id":%q,"event_count":2,"data_collections":[{"data_collection":"%s.prices","event_count":2}]`, second.Transaction.ID, j.name),
	}, got); diff != "" {
		t.Errorf("transactions (-want +got):\n%s", diff)
	}
	j.awaitHolding(j.name, `"ddl":"ALTER TABLE prices ADD note TEXT"`, 1)
	j.awaitHolding("__debezium-heartbeat."+j.name, `{"ts_ms":`, 2)
}

func TestTransactionCountsOutliveAKill(t *testing.T) {
	t.Parallel()
	const rows = 10_000
	j := newJob(t, plain)
	j.capture.Kafka.Format = formatSchemaless
	j.capture.More["kafka.debezium"] = "{transactions: true}"
	j.exec("CREATE TABLE head (id INT PRIMARY KEY)", "CREATE TABLE bulk (id INT PRIMARY KEY, padding TEXT)")
	capture := j.startCapture()
	capture.awaitSnapshot("head")
	capture.awaitSnapshot("bulk")
	capture.stop()
	j.exec("BEGIN", "INSERT INTO head VALUES (1)",
		"INSERT INTO bulk SELECT n, REPEAT(IF(n = 9000, 'fall silent', 'x'), 300) FROM "+numbers(rows)+" ORDER BY n", "INSERT INTO head VALUES (2)", "COMMIT")

	awaitSilence := j.silenceSourceAt("fall silent")
	capture = j.startCapture()
	awaitSilence()
	j.awaitOffsets("bulk", 100)
	capture.kill()
	j.startCapture()

	bounds := j.awaitRecords(j.name+".transaction", 2)
	end := fmt.Sprintf(`"event_count":%d,"data_collections":[{"data_collection":"%s.head","event_count":2},{"data_collection":"%[2]s.bulk","event_count":%d}]`, rows+2, j.name, rows)
	if len(bounds) != 2 || !strings.Contains(string(bounds[1].Value), end) {
		t.Errorf("of %d records, the second is %s, want the END with %s", len(bounds), bounds[1].Value, end)
	}
	wantOrders := func(m message, total, inTable int) {
		t.Helper()
		if want := fmt.Sprintf(`"total_order":%d,"data_collection_order":%d}`, total, inTable); !strings.Contains(string(m.value), want) {
			t.Fatalf("got %s, want %s", m.value, want)
		}
	}
	j.awaitOffsets("bulk", rows)
	for i, m := range j.messages("bulk") {
		wantOrders(m, i+2, i+1)
	}
	j.awaitRecords(j.topic("head"), 2)
	wantOrders(j.messages("head")[1], rows+2, 2)
}

// schemaChanges waits for count events, and spells each as "TYPE table: columns".
func (j *job) schemaChanges(count int) (events []string) {
	j.t.Helper()
	for _, r := range j.awaitRecords(j.name, count) {
		var event struct {
			Source struct {
				Table string `json:"table"`
			} `json:"source"`
			Changes []struct {
				Type  string `json:"type"`
				Table struct {
					Columns []struct {
						Name string `json:"name"`
					} `json:"columns"`
				} `json:"table"`
			} `json:"tableChanges"`
		}
		must(j.t, json.Unmarshal(r.Value, &event))
		text := event.Changes[0].Type + " " + event.Source.Table + ":"
		for _, column := range event.Changes[0].Table.Columns {
			text += " " + column.Name
		}
		events = append(events, text)
	}
	return events
}

// startWithSchemaChanges returns a job that publishes them, once capture has read its one table, items.
func startWithSchemaChanges(t *testing.T) (*job, *service) {
	t.Helper()
	j := newJob(t, gtid)
	j.capture.Kafka.Format = formatSchemaless
	j.capture.More["kafka.debezium"] = "{schema_changes: true}"
	j.createItems("items", 1)
	capture := j.startCapture()
	capture.awaitSnapshot("items")
	return j, capture
}

func TestSchemaChangesHaveTheColumnsThatAreReadAfterwards(t *testing.T) {
	t.Parallel()
	j, capture := startWithSchemaChanges(t)
	j.exec("CREATE TABLE first (a INT PRIMARY KEY, b TEXT)")
	j.schemaChanges(1)
	capture.stop()

	// A lock keeps capture from reading the columns of second until after a kill. Those of third are altered before it can.
	j.exec("CREATE TABLE second LIKE first", "ALTER TABLE items ADD n INT", "CREATE TABLE third (c INT)", "ALTER TABLE third ADD d INT",
		"CREATE TABLE brief (e INT)", "DROP TABLE brief", "INSERT INTO items VALUES (2, 'last', 0)", "LOCK TABLES second WRITE")
	capture = j.startCapture()
	j.awaitHolding(j.topic("items"), `"last"`, 1)
	capture.kill()
	j.exec("UNLOCK TABLES")
	j.startCapture()

	want := []string{"CREATE first: a b", "CREATE second: a b", "ALTER items: id name n", "CREATE third:", "ALTER third: c d", "CREATE brief:", "DROP brief:"}
	if diff := cmp.Diff(want, j.schemaChanges(len(want))); diff != "" {
		t.Errorf("schema changes (-want +got):\n%s", diff)
	}
}

func TestSchemaChangesBeforeAPlaceToStopAtArePublished(t *testing.T) {
	t.Parallel()
	j, capture := startWithSchemaChanges(t)
	capture.stop()

	j.exec("CREATE TABLE first (a INT PRIMARY KEY)", "ALTER TABLE items ADD n INT")
	j.capture.More["source.stop"] = strconv.Quote(j.filePosition())
	j.exec("INSERT INTO items VALUES (2, 'later', 0)")
	j.captureCommand(0)
	if diff := cmp.Diff([]string{"CREATE first:", "ALTER items: id name n"}, j.schemaChanges(2)); diff != "" {
		t.Errorf("schema changes (-want +got):\n%s", diff)
	}
}
