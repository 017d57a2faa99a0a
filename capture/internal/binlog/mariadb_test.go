package binlog

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/source"
)

var mariaDB = &source.Server{UUID: "1@host:3306", MariaDB: true, GTIDs: true}

func commitInDomain(t *testing.T, tracker *Tracker, domain uint32, sequence uint64) {
	t.Helper()
	body := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, sequence), domain)
	e := &Event{Type: replication.GTID_EVENT, ServerID: 1, Body: append(body, 0)}
	if _, err := tracker.Enter(e); err != nil {
		t.Fatal(err)
	}
	tracker.Commit(e)
}

func TestOffsetCountsOnceEveryDomainIsReached(t *testing.T) {
	tracker, err := newTracker(mariaDB, source.Position{GTIDs: new("7-1-3,0-1-5")})
	if err != nil {
		t.Fatal(err)
	}
	commitInDomain(t, tracker, 0, 6)
	if p := tracker.Position(); p.Server != "" || *p.GTIDs != "0-1-6,7-1-3" {
		t.Fatalf("while the server skips, the position is %s on %q", *p.GTIDs, p.Server)
	}
	skipped := []byte{1, 0, 0, 0, 7, 0, 0, 0, 1, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0}
	_, err = tracker.Enter(&Event{Type: replication.PREVIOUS_GTIDS_EVENT, Flags: replication.LOG_EVENT_ARTIFICIAL_F, Body: skipped})
	if p := tracker.Position(); err != nil || p.Server != mariaDB.UUID || *p.GTIDs != "0-1-6,7-1-3" {
		t.Fatalf("afterwards it is %s on %q, %v", *p.GTIDs, p.Server, err)
	}
}

func TestUntilNeedsEveryDomain(t *testing.T) {
	var until Until
	tracker, _ := newTracker(mariaDB, source.Position{GTIDs: new("")})
	if err := until.UnmarshalText([]byte("0-1-2, 7-1-1")); err != nil {
		t.Fatal(err)
	}
	for i, next := range [][2]uint32{{0, 1}, {0, 2}, {7, 1}} {
		if commitInDomain(t, tracker, next[0], uint64(next[1])); tracker.Reached(&until, time.Time{}) != (i == 2) {
			t.Errorf("wrong at %s", *tracker.Position().GTIDs)
		}
	}
	for _, bad := range []string{"0-1", "0-1-2,0-2-3", "0-1-2'", ","} {
		if until.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add(byte(replication.MARIADB_GTID_EVENT), []byte("\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x40\x01\x00\x00\x00\x01\x00a"))
	f.Add(byte(replication.MARIADB_QUERY_COMPRESSED_EVENT), queryEvent("\x81\x01\x78\x9c\x4b\x04\x00\x00\x62\x00\x62").Body)
	f.Add(byte(replication.MARIADB_QUERY_COMPRESSED_EVENT), queryEvent("\x84\x3f\xff\xff\xff\x78\x9c").Body)
	f.Fuzz(func(t *testing.T, typ byte, body []byte) {
		s, e := &Stream{batch: &Batch{}}, Event{Type: replication.EventType(typ), Body: body}
		if err := s.translate(&e); len(s.batch.bytes) > (maxRatio+1)*len(body) {
			t.Fatalf("%d bytes became %d, %v", len(body), len(s.batch.bytes), err)
		}
	})
}
