package ddl

import (
	"github.com/millrace-cdc/millrace/schema"
)

// Session holds the settings that a statement ran under.
type Session struct {
	DB                           string
	SQLMode                      uint64 // the server's bit mask, with ModeMariaDB and ModeUnchecked
	ExplicitDefaultsForTimestamp bool
	DefaultUTF8MB4Collation      string // "" means the server's stock one
}

// Bits of Session.SQLMode.
const (
	modeRealAsFloat        = 1 << 0
	modeANSIQuotes         = 1 << 2
	modeNoAutoValueOnZero  = 1 << 19
	modeNoBackslashEscapes = 1 << 20
	modeStrictTransTables  = 1 << 21
	modeStrictAllTables    = 1 << 22
	modePadChar            = 1 << 31
	// modesOfOtherProducts are ORACLE, MAXDB and EMPTY_STRING_IS_NULL, under which MariaDB reads types and defaults differently.
	modesOfOtherProducts = 1<<9 | 1<<12 | 1<<32
)

// Bits of Session.SQLMode that no server uses.
const (
	ModeMariaDB   = 1 << 63 // MariaDB ran the statement
	ModeUnchecked = 1 << 62 // with foreign_key_checks off
)

func (s Session) has(mode uint64) bool { return s.SQLMode&mode != 0 }

// strict reports whether a value that does not fit fails the statement,
// where it would otherwise be replaced.
func (s Session) strict(t *schema.Table) bool {
	return s.has(modeStrictAllTables) || s.has(modeStrictTransTables) && t.Engine == "innodb"
}
