package source

import (
	"errors"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// LowMark bounds from below what a read that starts after it will see.
//
// A transaction is in the binlog before readers can see it, so the head alone
// is no such bound. But transactions become visible in binlog order, and each
// one owns its GTID, or counts as an ongoing anonymous transaction, from before
// it is logged until after it is visible. So of the transactions before Head,
// all but the last Committing are visible. On MariaDB that is all of them: see mariadb_visible.go.
type LowMark struct {
	Head       Position
	Committing int
}

// LowMark reads a LowMark.
func (s *Server) LowMark(conn *mysqlconn.Conn) (LowMark, error) {
	head, err := s.Head(conn)
	if err != nil {
		return LowMark{}, err
	}
	if s.MariaDB {
		return LowMark{Head: head}, s.visibility.await(conn, head.Point())
	}
	anonymous, err := conn.Query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
	if err != nil {
		return LowMark{}, err
	}
	owned, err := conn.Query("SELECT @@global.gtid_owned") // uuid:number#thread:number#thread…
	if err != nil {
		return LowMark{}, err
	}
	if len(anonymous) == 0 {
		return LowMark{}, errors.New("the source does not report Ongoing_anonymous_transaction_count, which a snapshot needs")
	}
	count, err := strconv.Atoi(anonymous[0][1])
	return LowMark{head, count + strings.Count(owned[0][0], "#")}, err
}
