package target

import (
	"context"
	"errors"
)

// Restart is the last Restart barrier of a control topic.
type Restart struct {
	ControlTopicID string
	Offset         int64
	// First gives, by topic, the number of the first barrier after it, for each table that the member takes.
	First map[string]int64
	// Stuck is set if an earlier barrier has not run. It can be of a table that the target never got, which the others may have overtaken.
	Stuck bool
}

// errPassed rolls back a skip that turns out not to be needed.
var errPassed = errors.New("every table is past the restart")

// SkipTo gives up everything before a Restart barrier, and reports whether the member is to start again. It is not if
// its failed run began past that barrier, as its former connection tells. Each table keeps its rows and is adrift until
// its next barrier, which begins a resync. Deleting the marks stops the other members.
func (c *Conn) SkipTo(ctx context.Context, restart Restart, former *Conn) (skipped bool, err error) {
	began := former.resumed.ControlTopicID != "" // or the fault has nothing to do with the records
	err = c.transact(ctx, func() error {
		if err := c.lockGroup(ctx); err != nil {
			return err
		}
		place, stored, err := c.ReadPlace(ctx)
		if err != nil || !stored {
			return err
		}
		sameTopic := place.ControlTopicID == restart.ControlTopicID
		if sameTopic && place.SkippedTo >= restart.Offset {
			skipped = began && (former.resumed.ControlTopicID != place.ControlTopicID || former.resumed.SkippedTo != place.SkippedTo) // another member was first
			return nil
		}
		if _, err := c.db.Exec(ctx, "UPDATE "+c.Own("jobs")+" SET control_topic_id = $2, control_offset = $3, skipped_to = $4, cut_topic_id = '' WHERE consumer_group = $1",
			c.Group, restart.ControlTopicID, text(restart.Offset+1), text(restart.Offset)); err != nil {
			return err
		}
		tables, err := c.readTables(ctx, nil, " FOR UPDATE")
		if err != nil {
			return err
		}
		if sameTopic && !restart.Stuck && c.passed(restart, tables) {
			return errPassed
		}
		for _, t := range tables {
			r := t.Record
			r.AdriftUntil = restart.Offset + 1
			if _, err := c.store(ctx, &r, 0, t); err != nil {
				return err
			}
		}
		_, err = c.db.Exec(ctx, "DELETE FROM "+c.Own("marks")+" WHERE consumer_group = $1", c.Group)
		skipped = true
		return err
	})
	if errors.Is(err, errPassed) {
		return began && !c.passed(restart, former.resumedTables), nil // the fault may be of a table as it was before
	}
	return skipped, err
}

// passed reports whether the restart has reached the target: some table has run its first barrier after it, and no other has yet to.
func (c *Conn) passed(r Restart, tables []*Table) bool {
	passed := 0
	for _, t := range tables {
		first, resumed := r.First[t.Topic]
		if resumed && t.Epoch >= first {
			passed++
		} else if resumed || t.Active() && c.Takes(t.Shape.Name) {
			return false
		}
	}
	return passed > 0
}
