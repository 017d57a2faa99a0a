package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// Version is the format of apply's own tables. Text in their keys compares by its bytes.
//
//	millrace_jobs   (consumer_group, subset; version, control_topic_id, control_offset, skipped_to, cut_topic_id, cut_offset)
//	millrace_tables (consumer_group, topic; epoch, target, record), with an index on target
//	millrace_marks  (consumer_group, topic, "partition"; next_offset, epoch)
const Version = 1

// Own returns one of apply's own tables, quoted.
func (t *Target) Own(table string) string { return Name{t.Home(), "millrace_" + table}.SQL() }

// Subset tells apart the members of a group that take different tables. Each passes over the others' barriers, so each has its own Place.
func (t *Target) Subset() string {
	if len(t.Tables) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", t.Tables)))
}

func text(n int64) string { return strconv.FormatInt(n, 10) }

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // the database printed it
	return n
}

// Place is where a group goes on in the job's own topics.
type Place struct {
	ControlTopicID string
	// Control is an offset below which every barrier has run, and SkippedTo that of the Restart barrier which ended the last gap.
	Control, SkippedTo int64
	// Cut is an offset below which every cut is written, for consistency: transaction.
	// CutTopicID is Uneven after a member has written without regard to cuts.
	CutTopicID string
	Cut        int64
}

// Uneven is no topic's id.
const Uneven = "-"

// ReadPlace returns the member's place. A subset that is new starts where its group did. For a group that is new, SkippedTo is -1 and there is no topic.
func (c *Conn) ReadPlace(ctx context.Context) (place Place, stored bool, err error) {
	rows, err := c.db.Query(ctx, "SELECT subset, version, control_topic_id, control_offset, skipped_to, cut_topic_id, cut_offset FROM "+
		c.Own("jobs")+" WHERE consumer_group = $1", c.Group)
	place.SkippedTo = -1
	for _, row := range rows {
		if number(row[1]) > Version {
			return place, false, fmt.Errorf("%s has format version %s and this release reads up to %d: upgrade Millrace", c.Own("jobs"), row[1], Version)
		}
		if row[0] == c.Subset() {
			return Place{row[2], number(row[3]), number(row[4]), row[5], number(row[6])}, true, nil
		}
		place = Place{ControlTopicID: row[2], Control: number(row[4]) + 1, SkippedTo: number(row[4])}
	}
	return place, false, err
}

// Resume returns the member's place, and its tables as the barriers before that left them.
func (c *Conn) Resume(ctx context.Context, controlTopicID string) (_ Place, tables []*Table, err error) {
	err = c.transact(ctx, func() error {
		if err := c.db.Lock(ctx, "group "+c.Group); err != nil {
			return err
		}
		place, stored, err := c.ReadPlace(ctx)
		if err != nil {
			return err
		}
		if place.ControlTopicID = cmp.Or(place.ControlTopicID, controlTopicID); !stored {
			_, err = c.db.Exec(ctx, "INSERT INTO "+c.Own("jobs")+" VALUES ($1, $2, $3, $4, $5, $6, '', 0)",
				c.Group, c.Subset(), text(Version), place.ControlTopicID, text(place.Control), text(place.SkippedTo))
		}
		if err == nil && c.Consistency == ByKey && place.CutTopicID != Uneven {
			place.CutTopicID = Uneven
			_, err = c.db.Exec(ctx, "UPDATE "+c.Own("jobs")+" SET cut_topic_id = $2 WHERE consumer_group = $1", c.Group, Uneven)
		}
		c.resumed = place
		return err
	})
	if err == nil && c.resumed.ControlTopicID != controlTopicID {
		err = fmt.Errorf("%w: the target followed other topics of the job %s, which were deleted or are in another cluster than kafka.brokers", control.ErrGap, c.Job)
	}
	if err == nil {
		tables, err = c.ReadTables(ctx)
	}
	return c.resumed, tables, err
}

// Save stores the member's place, provided that the target has come as far as the member believes: with its tables
// in these epochs, and its marks here, at least. If not, the database was restored, or the group has skipped since Resume.
func (c *Conn) Save(ctx context.Context, place Place, epochs map[string]int64, marks map[Partition]int64) error {
	return c.transact(ctx, func() error {
		matched, err := c.db.Exec(ctx, "UPDATE "+c.Own("jobs")+" SET control_offset = greatest(control_offset, CAST($5 AS DECIMAL(19))), cut_topic_id = $6, cut_offset = $7"+
			" WHERE consumer_group = $1 AND subset = $2 AND control_topic_id = $3 AND skipped_to = $4",
			c.Group, c.Subset(), c.resumed.ControlTopicID, text(c.resumed.SkippedTo), text(place.Control), place.CutTopicID, text(place.Cut))
		if err != nil {
			return err
		}
		rows, err := c.db.Query(ctx, "SELECT topic, epoch FROM "+c.Own("tables")+" WHERE consumer_group = $1", c.Group)
		if err != nil {
			return err
		}
		stored := map[string]int64{}
		for _, row := range rows {
			stored[row[0]] = number(row[1])
		}
		storedMarks, err := c.Marks(ctx)
		if err == nil && (matched == 0 || behind(stored, epochs) || behind(storedMarks, marks)) {
			return ErrMoved
		}
		return err
	})
}

func behind[K comparable](stored, believed map[K]int64) bool {
	for key, n := range believed {
		if stored[key] < n {
			return true
		}
	}
	return false
}

// ReadTables returns the group's tables that this member takes.
func (c *Conn) ReadTables(ctx context.Context) ([]*Table, error) {
	tables, err := c.readTables(ctx, nil, "")
	return slices.DeleteFunc(tables, func(t *Table) bool { return !c.Takes(t.Shape.Name) }), err
}

// ReadTable returns the table of a topic, or nil.
func (c *Conn) ReadTable(ctx context.Context, topic string) (*Table, error) {
	return first(c.readTables(ctx, nil, " AND topic = $2", topic))
}

func first(tables []*Table, err error) (*Table, error) {
	if len(tables) == 0 {
		return nil, err
	}
	return tables[0], err
}

// readTables reads the group's tables that meet a condition, whose parameters begin at $2.
func (c *Conn) readTables(ctx context.Context, known *Table, condition string, args ...string) (tables []*Table, err error) {
	rows, err := c.db.Query(ctx, "SELECT epoch, record FROM "+c.Own("tables")+" WHERE consumer_group = $1"+condition, append([]string{c.Group}, args...)...)
	for _, row := range rows {
		table, err := c.compile(number(row[0]), row[1], known)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, err
}

// lockTable reads a table's row for a barrier. It returns nil if there is none.
func (c *Conn) lockTable(ctx context.Context, topic string, known *Table) (*Table, error) {
	return first(c.readTables(ctx, known, " AND topic = $2 FOR UPDATE NOWAIT", topic))
}

// store writes a table's record in an epoch. was is the table as it was read, or nil for a new one.
func (c *Conn) store(ctx context.Context, r *Record, epoch int64, was *Table) (*Table, error) {
	r.Version, r.KeySchema, r.ValueSchema = Version, "", ""
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	args := []string{c.Group, r.Topic, text(epoch), r.Target.SQL(), string(encoded)}
	if r.Yielded {
		args[3] = ""
	}
	sql := "INSERT INTO " + c.Own("tables") + " VALUES ($1, $2, $3, $4, $5)"
	if was != nil { // DDL may have ended the lock on the row
		sql, args = "UPDATE "+c.Own("tables")+" SET epoch = $3, target = $4, record = $5 WHERE consumer_group = $1 AND topic = $2 AND epoch = $6", append(args, text(was.Epoch))
	}
	if matched, err := c.db.Exec(ctx, sql, args...); err != nil || matched == 0 {
		return nil, cmp.Or(err, ErrMoved)
	}
	return c.compile(epoch, string(encoded), was)
}
