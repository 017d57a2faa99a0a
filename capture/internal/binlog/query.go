package binlog

import "github.com/millrace-cdc/millrace/schema/ddl"

// Query is a statement in the binlog.
type Query struct {
	Thread uint32
	// DB is the session's default database.
	DB []byte
	// Text is in the client's character set.
	Text []byte
	// Temporary is set if the statement may have used a temporary table, which can hide a real one of the same name.
	Temporary bool
	status    []byte
	mariaDB   bool
}

// ParseQuery reads a query event.
func ParseQuery(body []byte) (Query, error) {
	in := reader{rest: body}
	q := Query{Thread: uint32(in.number(4))}
	in.take(4) // the time that it took
	dbSize := int(in.number(1))
	in.take(2) // an error code
	q.status = in.take(int(in.number(2)))
	q.DB = in.take(dbSize)
	in.take(1)
	q.Text = in.rest
	return q, in.err()
}

// Session is what a query event tells of the session that ran it.
type Session struct {
	// SQLMode is in the form of ddl.Session.
	SQLMode uint64
	// ClientCollation is the id of a collation of the statement's character set.
	ClientCollation uint16
	// UTF8MB4Collation is the id of the default collation for utf8mb4, or 0.
	UTF8MB4Collation          uint16
	ExplicitTimestampDefaults bool
	// Databases are those whose tables the statement used, through triggers and
	// routines too. It is nil when the event does not list them.
	Databases []string
}

// The status variables that are read, or that vary in size.
const (
	statusFlags             = 0
	statusSQLMode           = 1
	statusCharset           = 4
	statusTimeZone          = 5
	statusCatalog           = 6
	statusInvoker           = 11
	statusDatabases         = 12
	statusExplicitTimestamp = 16
	statusUTF8MB4Collation  = 18
)

// tooManyDatabases takes the place of a count, and no names follow.
const tooManyDatabases = 254

// statusSizes has the sizes of the other status variables, which are passed over.
var statusSizes = map[uint64]int{3: 4, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3, 17: 8, 19: 1, 20: 1}

// Session reads the status variables, up to the first one that it does not know.
func (q *Query) Session() Session {
	var s Session
	if q.mariaDB {
		s.SQLMode = ddl.ModeMariaDB
	}
	in := reader{rest: q.status}
	for len(in.rest) > 0 {
		switch code := in.number(1); code {
		case statusFlags:
			const explicitTimestampInMariaDB, noForeignKeyChecks = 1 << 24, 1 << 26
			flags := in.number(4)
			s.ExplicitTimestampDefaults = q.mariaDB && flags&explicitTimestampInMariaDB != 0
			if flags&noForeignKeyChecks != 0 {
				s.SQLMode |= ddl.ModeUnchecked
			}
		case statusSQLMode:
			s.SQLMode |= in.number(8)
		case statusCharset:
			s.ClientCollation = uint16(in.number(2))
			in.take(4) // the collations of the connection and the server
		case statusTimeZone, statusCatalog:
			in.short()
		case statusInvoker:
			in.short()
			in.short()
		case statusDatabases:
			for count := in.number(1); count > 0 && count != tooManyDatabases; count-- {
				s.Databases = append(s.Databases, string(in.terminated()))
			}
		case statusExplicitTimestamp:
			s.ExplicitTimestampDefaults = in.number(1) != 0
		case statusUTF8MB4Collation:
			s.UTF8MB4Collation = uint16(in.number(2))
		default:
			size, known := statusSizes[code]
			if !known {
				return s
			}
			in.take(size)
		}
	}
	return s
}
