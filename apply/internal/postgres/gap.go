package postgres

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ControlOffset returns where the group is in a control topic: 0 in one that it has not followed.
func (c *Conn) ControlOffset(ctx context.Context, controlTopicID string) (offset int64, err error) {
	err = c.db.QueryRow(ctx, "SELECT coalesce(max(control_offset), 0) FROM "+c.own("jobs")+" WHERE consumer_group = $1 AND control_topic_id = $2",
		c.Group, controlTopicID).Scan(&offset)
	return offset, classify(err)
}

// SkipTo gives up everything before a Restart barrier. Each table keeps its rows
// and is adrift until its next barrier, which begins a resync. Deleting the marks stops the other members.
func (c *Conn) SkipTo(ctx context.Context, controlTopicID string, restart int64) error {
	return c.transact(ctx, func() error {
		moved, err := c.db.Exec(ctx, "UPDATE "+c.own("jobs")+` SET control_topic_id = $2, control_offset = $3::bigint + 1
			WHERE consumer_group = $1 AND (control_topic_id <> $2 OR control_offset <= $3)`, c.Group, controlTopicID, restart)
		if err != nil || moved.RowsAffected() == 0 { // another member was first
			return classify(err)
		}
		rows, _ := c.db.Query(ctx, "SELECT epoch, record FROM "+c.own("tables")+" WHERE consumer_group = $1 FOR UPDATE", c.Group)
		stored, err := pgx.CollectRows(rows, pgx.RowToStructByPos[storedTable])
		if err != nil {
			return classify(err)
		}
		for _, s := range stored {
			t, err := c.compile(s.Epoch, s.Record, nil)
			if err != nil {
				return err
			}
			t.AdriftUntil = restart + 1
			text, err := json.Marshal(&t.record)
			if _, failed := c.db.Exec(ctx, "UPDATE "+c.own("tables")+" SET epoch = 0, record = $3 WHERE consumer_group = $1 AND topic = $2",
				c.Group, t.Topic, string(text)); err != nil || failed != nil {
				return errors.Join(err, classify(failed))
			}
		}
		_, err = c.db.Exec(ctx, "DELETE FROM "+c.own("marks")+" WHERE consumer_group = $1", c.Group)
		return classify(err)
	})
}
