package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Restart is the last Restart barrier of a control topic.
type Restart struct {
	ControlTopicID string
	Offset         int64
	// First gives, by topic, the number of each table's first barrier after it.
	First map[string]int64
}

// SkipTo gives up everything before a Restart barrier, and reports whether the
// member is to start again from there. It is not if every table is past it, or
// the member had already started from it, as its former connection tells. Each table keeps its rows and is adrift
// until its next barrier, which begins a resync. Deleting the marks stops the other members.
func (c *Conn) SkipTo(ctx context.Context, restart Restart, former *Conn) (skipped bool, err error) {
	err = c.transact(ctx, func() error {
		var topicID string
		var skippedTo int64
		err := c.db.QueryRow(ctx, "SELECT control_topic_id, skipped_to FROM "+c.own("jobs")+" WHERE consumer_group = $1 FOR UPDATE", c.Group).Scan(&topicID, &skippedTo)
		sameTopic := topicID == restart.ControlTopicID
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil
		case err != nil:
			return classify(err)
		case sameTopic && skippedTo >= restart.Offset:
			skipped = former.controlTopicID != topicID || former.skippedTo != skippedTo // another member was first
			return nil
		}
		tables, err := c.readTables(ctx, " FOR UPDATE")
		if err != nil || sameTopic && restart.passedBy(tables) {
			return err
		}
		for _, t := range tables {
			t.Epoch, t.AdriftUntil = 0, restart.Offset+1
			if err := c.rewrite(ctx, t, ""); err != nil {
				return err
			}
		}
		_, err = c.db.Exec(ctx, "WITH marks AS (DELETE FROM "+c.own("marks")+" WHERE consumer_group = $1) UPDATE "+c.own("jobs")+
			" SET control_topic_id = $2, control_offset = $3::bigint + 1, skipped_to = $3 WHERE consumer_group = $1", c.Group, restart.ControlTopicID, restart.Offset)
		skipped = true
		return classify(err)
	})
	return skipped, err
}

func (r Restart) passedBy(tables []*Table) bool {
	passed := 0
	for _, t := range tables {
		first, resumed := r.First[t.Topic]
		if resumed && t.Epoch >= first {
			passed++
		} else if t.Flowing() && !t.Ended {
			return false
		}
	}
	return passed > 0 && passed == len(r.First)
}
