package integration

import (
	"testing"
)

func TestTablesWithOneTargetNameAreRefused(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	other := j.name + "_other"
	j.exec("CREATE DATABASE " + other)
	j.createItems("items", 1)
	j.createItems(other+".Items", 2)
	j.capture.Source.Tables = append(j.capture.Source.Tables, other+`\..*`)
	j.startCapture()
	apply := j.startApply()
	apply.awaitExit(1)
	apply.mustPrint(j.name+".items", other+".Items", "st_items")
}

func TestRefusedRowStopsApplyUntilItFits(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	j.createItems("items", 10)
	j.startCapture()
	apply := j.startApply()
	j.awaitEqual()

	j.execTarget("ALTER TABLE st_items ADD CONSTRAINT no_lemons CHECK (name <> 'lemon')")
	j.exec("INSERT INTO items SELECT 987000 + n, IF(n = 654, 'lemon', 'plum') FROM " + numbers(900))
	apply.awaitExit(1)
	apply.mustPrint("items", "987654", "no_lemons")

	// A restart may not step over the row.
	j.startApply().awaitExit(1)
	j.execTarget("ALTER TABLE st_items DROP CONSTRAINT no_lemons")
	j.startApply()
	j.awaitEqual()
}
