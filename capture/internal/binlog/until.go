package binlog

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// Until says where a job stops. The zero value is never.
type Until struct {
	text    string
	at      Startup
	gtids   mysql.MysqlGTIDSet
	domains domains
}

// UnmarshalText parses never, latest, or a place as Startup has them.
func (u *Until) UnmarshalText(text []byte) (err error) {
	*u = Until{}
	if len(text) == 0 || strings.EqualFold(string(text), "never") {
		return nil
	}
	u.text = string(text)
	if u.at.UnmarshalText(text) != nil || u.at.Snapshots() || u.at.Mode == Earliest {
		return fmt.Errorf("is %q: choose never, latest, a GTID set, a position such as binlog.000003:1234, or a time such as 2027-01-31T08:00:00Z", text)
	}
	if isMySQLSet(u.at.gtids) {
		u.gtids, err = parseGTIDs(u.at.gtids)
	} else {
		u.domains, err = parseDomains(u.at.gtids)
	}
	return err
}

// MarshalText returns what UnmarshalText reads.
func (u Until) MarshalText() ([]byte, error) { return []byte(u.text), nil }

// IsZero reports whether the job never stops.
func (u Until) IsZero() bool { return u.text == "" }

// Latest reports whether the place is the end of the binlog, which Fix must find first.
func (u Until) Latest() bool { return u.at.Mode == Latest }

// Fix turns latest into the place that it means now, and refuses a place that the server cannot reach.
func (u Until) Fix(server *source.Server, conn *mysqlconn.Conn) (Until, error) {
	head, err := server.Head(conn)
	switch {
	case err != nil:
	case u.Latest() && head.GTIDs != nil && *head.GTIDs != "":
		err = u.UnmarshalText([]byte(*head.GTIDs))
	case u.Latest():
		err = u.UnmarshalText([]byte(head.String()))
	case u.at.Mode == AfterGTIDs:
		err = u.at.checkGTIDs(server, "the place to stop at")
	}
	return u, err
}

// Reached reports whether everything up to u has been read, and nothing after it. It is asked between transactions,
// and at the first event of one. idleAt is when the server last had nothing more to send.
func (t *Tracker) Reached(u *Until, idleAt time.Time) bool {
	switch u.at.Mode {
	case AfterGTIDs:
		if t.server.MariaDB {
			return t.domains.reaches(u.domains)
		}
		return t.gtids != nil && t.gtids.Contain(&u.gtids)
	case AtOffset:
		return !t.point.Before(source.PointAt(u.at.file, u.at.offset))
	case AtTime:
		return idleAt.After(u.at.time) || t.InTxn && t.Txn.CommitMicros > u.at.time.UnixMicro()
	default:
		return false
	}
}
