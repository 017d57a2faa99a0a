package sequence

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/schema/ddl"
)

// When one ALTER renames a column that a foreign key refers to and also rebuilds the table, InnoDB
// stops running that key's actions until the server restarts. The catalog does not show it, so
// meanwhile only a resync tells what became of the child's rows.

// unhook stops trusting the foreign keys that a change may do this to.
func (s *sequencer) unhook(c ddl.Change) {
	parent := s.tables.get(c.Table)
	if parent == nil || len(c.RenamedInRebuild()) == 0 {
		return
	}
	s.updateLinks()
	renamed := func(name string) bool {
		return !parent.known() || slices.ContainsFunc(c.RenamedInRebuild(), func(former string) bool { return strings.EqualFold(former, name) })
	}
	for _, l := range parent.children {
		if slices.ContainsFunc(l.parentNames, renamed) {
			l.child.log().Warn("MySQL may no longer enforce a foreign key, so each of its actions resyncs the table: restart MySQL to end this",
				"key", l.name, "because", "one ALTER renamed its column in "+parent.Name.String()+" and may have rebuilt that table")
			s.setUnhooked(l.child, s.Tracker.Txn.CommitMicros/1e6)
		}
	}
}

// rehook trusts the foreign keys again if a format description tells of a later start of the server.
func (s *sequencer) rehook(e *binlog.Event) {
	const at = 2 + 50 // after the versions of the binlog and the server
	if len(e.Body) < at+4 {
		return
	}
	started := int64(binary.LittleEndian.Uint32(e.Body[at:]))
	for _, t := range s.tables.byName {
		if t.Unhooked != 0 && t.Unhooked < started {
			s.setUnhooked(t, 0)
		}
	}
}

func (s *sequencer) setUnhooked(t *table, since int64) {
	t.Unhooked, s.linksStale = since, true
	s.save(t)
	s.updateLinks()
}
