package integration

import (
	"encoding/json"
	"fmt"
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
