package announce

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

func TestWaitingStatementsStayBounded(t *testing.T) {
	a := &Announcer{schemaChanges: envelope.Encoding{Format: envelope.Avro}.Side(envelope.SchemaChanges, "job")}
	batch := publish.NewBatch()
	const statements = 4000
	for i := range statements {
		name := schema.Name{DB: "shop", Table: "t" + strconv.Itoa(i)}
		a.AddStatement(&state.Statement{
			DB: name.DB, DDL: "CREATE TABLE " + name.Table + " LIKE t", Tables: []state.TableChange{{Type: envelope.Created, Table: name, Awaited: true}},
		}, &envelope.Source{File: "binlog.000001", Pos: int64(i)})
		if a.CommitStatements(batch); i == 100 && !batch.Empty() {
			t.Fatal("a statement did not wait for its shape")
		}
	}
	waiting := a.Waiting()
	stored, err := json.Marshal(waiting)
	if err != nil || len(stored) > maxWaitingBytes || batch.Empty() {
		t.Errorf("%d statements wait, in %d bytes (%v)", len(waiting), len(stored), err)
	}
	if oldest := waiting[0].Offset; oldest != int64(statements-len(waiting)) {
		t.Errorf("the oldest of %d that wait is number %d", len(waiting), oldest)
	}
}
