package integration

import (
	"crypto/rand"
	"fmt"
	"testing"
)

func TestFortyMegabyteRow(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.exec("CREATE TABLE scans (id INT PRIMARY KEY, note VARCHAR(10), image LONGBLOB)")
	incompressible := make([]byte, 40<<20)
	_, _ = rand.Read(incompressible) // never fails
	_, err := j.src.Execute("INSERT INTO scans VALUES (1, 'read', ?)", incompressible)
	must(t, err)
	j.startCapture()
	j.startApply()
	j.awaitRows("SELECT id FROM st_scans", "1")
	j.awaitEqual()

	// An update carries the row twice.
	j.exec("INSERT INTO scans SELECT 2, 'inserted', REVERSE(image) FROM scans",
		"UPDATE scans SET note = 'updated' WHERE id = 2",
		"DELETE FROM scans WHERE id = 1",
		"INSERT INTO scans VALUES (3, 'behind', '')")
	j.awaitRows("SELECT id, note FROM st_scans ORDER BY id", "2|updated", "3|behind")
	j.awaitEqual()
	j.stopAll()
}

// noise returns an expression for that many megabytes which no compression shrinks.
func noise(megabytes int, key string) string {
	return fmt.Sprintf("AES_ENCRYPT(REPEAT('x', %d), '%s', '0123456789abcdef')", megabytes<<20, key)
}

// largeRowMegabytes is what either service may hold for rows near the limit.
const largeRowMegabytes = 1200

// MySQL's stock max_allowed_packet is too small for these rows, so the test has a server of its own.
func TestLargestRow(t *testing.T) {
	t.Parallel()
	j := newOwnJob(t, "--max-allowed-packet=256M", "--block-encryption-mode=aes-128-cbc", "--innodb-redo-log-capacity=1G")
	j.createFence()
	j.exec("CREATE TABLE scans (id INT PRIMARY KEY, body LONGBLOB)")
	j.execUnlogged("INSERT INTO scans VALUES (1, " + noise(64, "snapshot") + ")")
	capture := j.startCapture()
	defer capture.watchMemory(largeRowMegabytes)()
	defer j.startApply().watchMemory(largeRowMegabytes)()
	capture.awaitSnapshot("scans")
	j.exec("INSERT INTO scans VALUES (2, " + noise(64, "binlog") + ")")
	j.awaitRows("SELECT id, length(body) >> 20 FROM st_scans ORDER BY id", "1|64", "2|64")
	j.awaitEqual()
	capture.mustNotResync("scans")

	// Two images of this size do not fit a record, so the table is read again.
	j.exec("UPDATE scans SET body = " + noise(64, "updated") + " WHERE id = 2")
	j.await("a resync", func() error { return unless(capture.resynced("scans"), "not logged") })
	j.awaitRows("SELECT md5(body) FROM st_scans WHERE id = 2", j.sourceRows("SELECT MD5(body) FROM scans WHERE id = 2")[0][0])

	j.exec("DELETE FROM scans")
	j.settle()
	j.exec("INSERT INTO scans VALUES (987654, " + noise(97, "too large") + ")")
	capture.awaitExit(1)
	capture.mustPrint(j.name+".scans", "987654", "96 MB")

	// The error advises to shrink the row.
	j.exec("UPDATE scans SET body = 'small'")
	j.startCapture()
	j.settle()
	j.stopAll()
}
