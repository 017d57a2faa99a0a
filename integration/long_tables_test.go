//go:build long

package integration

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func TestAThousandTables(t *testing.T) {
	const tables, megabytes = 1000, 400
	must(t, replaceKafka(t, stack.KafkaOptions{})) // so many topics would slow the other tests
	j := newJob(t, gtid)
	j.createFence()
	for i := range tables {
		j.createItems(fmt.Sprint("items", i), 3)
	}
	capture, apply := j.startSynced()
	defer capture.watchMemory(megabytes)()
	defer apply.watchMemory(megabytes)()

	j.exec("BEGIN")
	for i := range tables {
		j.exec(fmt.Sprintf("UPDATE items%d SET id = id + 10 WHERE id = 1", i))
	}
	j.exec("COMMIT")
	capture.kill()
	apply.kill()
	j.startCapture()
	j.startApply()
	j.settle()
	j.stopAll()
}
