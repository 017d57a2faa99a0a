package integration

import "testing"

func TestStatusCountsRecordsThatHaveExpired(t *testing.T) {
	t.Parallel()
	j := newGapJob(t, plain)
	j.publishGapWrites()
	j.deleteRecords(j.topic("items"))
	j.applyCommand(0, "status").mustPrint("rows are estimated")
}
