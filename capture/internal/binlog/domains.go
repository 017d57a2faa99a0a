package binlog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// domains is a position in MariaDB's GTIDs: the last transaction of each replication domain.
type domains map[uint32]mysql.MariadbGTID

// parseDomainList reads domain-server-sequence, separated by commas.
func parseDomainList(text string) (list []mysql.MariadbGTID, err error) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r <= ' ' }) {
		gtid, err := mysql.ParseMariadbGTID(part)
		if err != nil {
			return nil, err
		}
		list = append(list, *gtid)
	}
	return list, nil
}

// parseDomains reads a position, which has each domain once.
func parseDomains(text string) (domains, error) {
	list, err := parseDomainList(text)
	d := lastOfEach(list)
	if len(d) < len(list) {
		return nil, fmt.Errorf("%s names a domain twice", text)
	}
	return d, err
}

func lastOfEach(list []mysql.MariadbGTID) domains {
	d := domains{}
	for _, gtid := range list {
		d[gtid.DomainID] = gtid
	}
	return d
}

func appendGTID(text []byte, gtid mysql.MariadbGTID) []byte {
	text = append(strconv.AppendUint(text, uint64(gtid.DomainID), 10), '-')
	text = append(strconv.AppendUint(text, uint64(gtid.ServerID), 10), '-')
	return strconv.AppendUint(text, gtid.SequenceNumber, 10)
}

func (d domains) String() string {
	var parts []string
	for _, domain := range slices.Sorted(maps.Keys(d)) {
		parts = append(parts, string(appendGTID(nil, d[domain])))
	}
	return strings.Join(parts, ",")
}

// reaches reports whether every domain has come as far as in other.
func (d domains) reaches(other domains) bool {
	for domain, gtid := range other {
		if d[domain].SequenceNumber < gtid.SequenceNumber {
			return false
		}
	}
	return true
}

// checkLogged refuses a server whose binlog lacks transactions which were already published.
// The server itself would accept a domain that it has never heard of.
func checkLogged(conn *mysqlconn.Conn, published string) error {
	missing, err := parseDomains(published)
	if err != nil {
		return err
	}
	rows, err := conn.Query("SELECT @@global.gtid_binlog_state") // the last of each domain and server
	if err != nil {
		return err
	}
	logged, err := parseDomainList(rows[0][0])
	if err != nil {
		return err
	}
	for _, gtid := range logged {
		if last := missing[gtid.DomainID]; last.ServerID == gtid.ServerID && last.SequenceNumber <= gtid.SequenceNumber {
			delete(missing, gtid.DomainID)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w: the server lacks the transactions up to %s; point source.url at one that has them, and runs with log_slave_updates",
			ErrGap, missing)
	}
	return nil
}

// beginInDomain starts a transaction of MariaDB, whose GTID event also stands for BEGIN.
func (t *Tracker) beginInDomain(e *Event) error {
	g, err := parseDomainEvent(e)
	x := &t.Txn
	*x = Transaction{
		GTID: appendGTID(x.GTID[:0], g.MariadbGTID), CommitMicros: int64(e.Seconds) * schema.Second, ServerID: e.ServerID,
		inDomain: g.MariadbGTID, explicit: !g.standalone,
	}
	t.InTxn, x.Start.File, x.Start.Offset = true, t.point.File, e.Start
	delete(t.ahead, g.DomainID)
	return err
}

// listedDomains takes note of the GTIDs at the start of a file, or at the place to which the server has skipped.
func (t *Tracker) listedDomains(e *Event) error {
	const countBits = 1<<28 - 1
	in := reader{rest: e.Body}
	var list []mysql.MariadbGTID
	for count := in.number(4) & countBits; count > 0 && !in.bad; count-- {
		list = append(list, mysql.MariadbGTID{DomainID: uint32(in.number(4)), ServerID: uint32(in.number(4)), SequenceNumber: in.number(8)})
	}
	if len(t.ahead) == 0 && e.Flags&replication.LOG_EVENT_ARTIFICIAL_F == 0 {
		t.domains = lastOfEach(list) // which also forgets a deleted domain
	}
	maps.DeleteFunc(t.ahead, func(_ uint32, gtid mysql.MariadbGTID) bool { return slices.Contains(list, gtid) })
	return in.err()
}

func (t *Tracker) commitInDomain() {
	if t.domains != nil {
		t.domains[t.Txn.inDomain.DomainID] = t.Txn.inDomain
	}
	t.server.NoteCommit(t.point)
}
