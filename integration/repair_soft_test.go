package integration

import "testing"

// A repair reaches every group, and its delete has only the key.
func TestRepairLeavesTheLastValuesOfSoftDeletedRows(t *testing.T) {
	t.Parallel()
	eachFormat(t, repairBesideSoftDeletes)
	t.Run("into MySQL", func(t *testing.T) {
		t.Parallel()
		repairBesideSoftDeletes(newMirroredJob(t, plain))
	})
}

func repairBesideSoftDeletes(j *job) {
	hard, soft := j.apply, j.apply
	soft.Kafka.Group = j.name + "-soft"
	soft.More = more{"routes": "[{match: '.*', table: soft, soft_delete: true, extra_columns: [op, commit_time]}]"}
	j.createItems("items", 6)
	capture := j.startCapture()
	capture.awaitStreaming()
	j.apply = soft
	j.awaitCaughtUp()
	j.change("DELETE FROM items WHERE id = 1")
	j.execTarget("UPDATE soft SET _commit_time = '2020-01-01' WHERE id = 1")

	// The soft group is stopped, so it gets these changes in one batch with the repair's deletes.
	j.apply = hard
	apply := j.startApply()
	j.exec("DELETE FROM items WHERE id = 2", "UPDATE items SET name = 'last' WHERE id = 3")
	j.awaitRows("SELECT name FROM st_items WHERE id <= 3", "last")
	j.execUnlogged("DELETE FROM items WHERE id IN (3, 4, 5)")
	j.execTarget("INSERT INTO st_items VALUES (1, 'stray'), (2, 'stray'), (9, 'stray')")
	j.verify(0, "--repair")
	apply.stop()
	j.exec("INSERT INTO items VALUES (5, 'back')")

	j.apply = soft
	j.startApply()
	const rows = "SELECT id, name, CASE WHEN _deleted THEN 'gone' ELSE 'here' END, _op FROM soft"
	j.awaitRows(rows+" ORDER BY 1", "1|item 1|gone|d", "2|item 2|gone|d", "3|last|gone|d", "4|item 4|gone|d", "5|back|here|c", "6|item 6|here|r")
	j.wantRows("SELECT id FROM soft WHERE _commit_time < '2021-01-01'", "1")

	j.execUnlogged("DELETE FROM items WHERE id = 6")
	j.verify(0, "--repair").mustList(j.t, "items extra (id)=(6)")
	j.wantRows(rows+" WHERE id = 6", "6|item 6|gone|d")
	capture.mustNotResync("items")
}
