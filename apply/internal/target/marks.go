package target

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// Partition names one partition of a table's topic.
type Partition struct {
	Topic  string
	Number int32
}

// Marks returns the offset of the next record to write, for the partitions of some topics, or with none of all.
func (c *Conn) Marks(ctx context.Context, topics ...string) (map[Partition]int64, error) {
	return c.marks(ctx, topics, "")
}

// lockMarks locks marks in the order in which writes move them, so that the two cannot deadlock.
func (c *Conn) lockMarks(ctx context.Context, topics []string) (map[Partition]int64, error) {
	return c.marks(ctx, topics, ` ORDER BY topic, "partition" FOR UPDATE`)
}

func (c *Conn) marks(ctx context.Context, topics []string, locking string) (map[Partition]int64, error) {
	sql := `SELECT topic, "partition", next_offset FROM ` + c.Own("marks") + " WHERE consumer_group = $1"
	if len(topics) > 0 {
		parameters := make([]string, len(topics))
		for i := range topics {
			parameters[i] = fmt.Sprint("$", i+2)
		}
		sql += " AND topic IN (" + strings.Join(parameters, ", ") + ")"
	}
	rows, err := c.db.Query(ctx, sql+locking, append([]string{c.Group}, topics...)...)
	marks := map[Partition]int64{}
	for _, row := range rows {
		marks[Partition{row[0], int32(number(row[1]))}] = number(row[2])
	}
	return marks, err
}

// enterEpoch moves a topic's marks to an epoch. Those that are missing, or all if they are of a former topic, start at its offsets.
func (c *Conn) enterEpoch(ctx context.Context, at control.Epoch, marks map[Partition]int64, formerTopic bool) (err error) {
	const where = " WHERE consumer_group = $1 AND topic = $2"
	if _, exist := marks[Partition{at.Topic, 0}]; exist && formerTopic {
		_, err = c.db.Exec(ctx, "DELETE FROM "+c.Own("marks")+where, c.Group, at.Topic)
	} else if exist {
		_, err = c.db.Exec(ctx, "UPDATE "+c.Own("marks")+" SET epoch = $3"+where, c.Group, at.Topic, text(at.Number))
	}
	var missing []string
	for partition, offset := range at.Offsets {
		if _, exists := marks[Partition{at.Topic, int32(partition)}]; !exists || formerTopic {
			missing = append(missing, fmt.Sprintf("($1, $2, %d, %d, %d)", partition, offset, at.Number))
		}
	}
	if err == nil && missing != nil {
		_, err = c.db.Exec(ctx, "INSERT INTO "+c.Own("marks")+" VALUES "+strings.Join(missing, ", "), c.Group, at.Topic)
	}
	return err
}
