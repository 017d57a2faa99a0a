package binlog

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
)

// Startup says where a new job begins.
type Startup struct {
	Mode   Mode
	gtids  string // for AfterGTIDs
	file   string // for AtOffset
	offset int64
	time   time.Time // for AtTime
}

// Mode is a kind of Startup.
type Mode string

// The modes. Only the first two take a snapshot.
const (
	Initial      Mode = "initial"
	SnapshotOnly Mode = "snapshot_only"
	Latest       Mode = "latest"
	Earliest     Mode = "earliest"
	AfterGTIDs   Mode = "gtids"
	AtOffset     Mode = "offset"
	AtTime       Mode = "time"
)

var fileAndOffset = regexp.MustCompile(`^([^:\s]+\.[0-9]+):([0-9]{1,18})$`)

// UnmarshalText parses the value of source.startup.
func (s *Startup) UnmarshalText(raw []byte) (err error) {
	text := strings.TrimSpace(string(raw))
	if config.Choose(&s.Mode, []byte(strings.ReplaceAll(text, "-", "_")), Initial, SnapshotOnly, Latest, Earliest) == nil {
		return nil
	}
	if match := fileAndOffset.FindStringSubmatch(text); match != nil {
		s.Mode, s.file = AtOffset, match[1]
		s.offset, err = strconv.ParseInt(match[2], 10, 64)
		return err
	}
	if s.time, err = time.Parse(time.RFC3339, strings.ToUpper(text)); err == nil {
		s.Mode = AtTime
		return nil
	}
	if set, err := parseGTIDs(text); err == nil && text != "" {
		s.Mode, s.gtids = AfterGTIDs, set.String()
		return nil
	}
	if last, err := parseDomains(text); err == nil && len(last) > 0 {
		s.Mode, s.gtids = AfterGTIDs, last.String()
		return nil
	}
	return fmt.Errorf("is %q: choose initial, snapshot_only, latest, earliest, a GTID set, "+
		"a position such as binlog.000003:1234, or a time such as 2027-01-31T08:00:00Z", text)
}

// Snapshots reports whether the job begins with the rows that its tables hold.
func (s Startup) Snapshots() bool { return s.Mode == Initial || s.Mode == SnapshotOnly }

// checkGTIDs refuses GTIDs that the server cannot have. what names the setting.
func (s Startup) checkGTIDs(server *source.Server, what string) error {
	switch {
	case ownGTIDs(server, s.gtids):
		return nil
	case server.MariaDB:
		return config.Errorf("%s is a GTID set of MySQL, but the source is MariaDB: use its @@gtid_binlog_pos, such as 0-1-100", what)
	case server.GTIDs:
		return config.Errorf("%s is a GTID position of MariaDB, but the source is MySQL: use its @@gtid_executed", what)
	}
	return config.Errorf("%s is a GTID set, but MySQL has gtid_mode off: use a file position or a time", what)
}
