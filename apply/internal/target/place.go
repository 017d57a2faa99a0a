package target

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/pkg/control"
)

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

// Uneven is a CutTopicID that no topic has.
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

// Resume returns the member's place, which it stores if it is new, and its tables as the barriers before that left them.
func (c *Conn) Resume(ctx context.Context, controlTopicID string) (Place, []*Table, error) {
	err := c.transact(ctx, func() error {
		if err := c.lockGroup(ctx); err != nil {
			return err
		}
		place, stored, err := c.ReadPlace(ctx)
		if err != nil {
			return err
		}
		place.ControlTopicID = cmp.Or(place.ControlTopicID, controlTopicID)
		if !stored {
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
		c.resumedTables, err = c.ReadTables(ctx)
	}
	return c.resumed, c.resumedTables, err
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

// behind reports whether any stored number is below the believed one.
func behind[K comparable](stored, believed map[K]int64) bool {
	for key, n := range believed {
		if stored[key] < n {
			return true
		}
	}
	return false
}

// lockGroup keeps other members from resuming or skipping, until the transaction ends.
func (c *Conn) lockGroup(ctx context.Context) error { return c.db.Lock(ctx, "group "+c.Group) }
