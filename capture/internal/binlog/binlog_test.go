package binlog

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/capture/internal/source"
)

const origin = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

func rawEvent(typ replication.EventType, end int64, size int) []byte {
	raw := make([]byte, size)
	raw[4] = byte(typ)
	binary.LittleEndian.PutUint32(raw[13:], uint32(end))
	return raw
}

func TestOffsetsGoOnPastFourGiB(t *testing.T) {
	s := &Stream{offset: math.MaxUint32 - 50}
	want := s.offset
	for range 3 {
		want += 40
		event, err := s.parse(rawEvent(replication.XID_EVENT, want, 40))
		if err != nil || event.Start != want-40 || event.End != want {
			t.Fatalf("got %d to %d, %v; want the end at %d", event.Start, event.End, err, want)
		}
	}
	if event, _ := s.parse(rawEvent(replication.HEARTBEAT_EVENT, want-40, 30)); event.End != want {
		t.Errorf("a stale heartbeat moved the offset to %d", event.End)
	}
}

func queryEvent(text string) *Event {
	return &Event{Type: replication.QUERY_EVENT, Body: append(make([]byte, 14), text...)}
}

func TestTransactionsEndWhereMySQLEndsThem(t *testing.T) {
	for _, statements := range [][]string{
		{"ALTER TABLE t ADD c INT"},
		{"BEGIN", "SAVEPOINT `a`", "ROLLBACK TO `a`", "COMMIT"},
		{"BEGIN", "ROLLBACK"},
		{"CREATE TABLE `t` (\n  `a` int\n) START TRANSACTION", "COMMIT"},
		{"XA COMMIT X'61',X'',1"},
	} {
		tracker, err := newTracker(&source.Server{GTIDs: true}, source.Position{GTIDs: new(origin + ":1-4")})
		if err != nil {
			t.Fatal(err)
		}
		set, _ := parseGTIDs(origin + ":5")
		gtid := &Event{Type: replication.GTID_EVENT, Body: append(append([]byte{0}, set.Encode()[8:24]...), 5, 0, 0, 0, 0, 0, 0, 0)}
		for _, repeated := range []bool{false, true} {
			if _, err := tracker.Enter(gtid); err != nil || tracker.Txn.Repeated != repeated || string(tracker.Txn.GTID) != origin+":5" {
				t.Fatalf("began as %+v, %v", tracker.Txn, err)
			}
			for i, text := range statements {
				if last, err := tracker.Enter(queryEvent(text)); err != nil || last != (i == len(statements)-1) {
					t.Fatalf("%q of %q: last=%t, %v", text, statements, last, err)
				}
			}
			if tracker.Commit(gtid); *tracker.Position().GTIDs != origin+":1-5" {
				t.Fatalf("the position is %s", *tracker.Position().GTIDs)
			}
		}
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(queryEvent("BEGIN").Body)
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x01\x00\x01d\x00\x01t\x00\x01\x03\x00\x00"))
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x01\x00\x02\x00\x01\xff\xff\x00\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if q, err := ParseQuery(body); err == nil && len(q.Session().Databases) > math.MaxUint8*len(body) {
			t.Fatal("more databases than the event can name")
		}
		if m, err := ParseTableMap(body); err == nil {
			if l, err := ParseLayout(m.Layout); err == nil && len(l.Nullable)*8 < len(l.Types) {
				t.Fatal("a column has no NULL bit")
			}
		}
		if rows, err := ParseRows(&Event{Type: replication.UPDATE_ROWS_EVENTv2, Body: body}); err == nil && len(rows.Images) >= len(body) {
			t.Fatal("a row event has no head")
		}
		if xid, _, err := PreparedXID(body); err == nil && len(xid) > 2*len(body)+20 {
			t.Fatal("an XID is longer than its event")
		}
	})
}
