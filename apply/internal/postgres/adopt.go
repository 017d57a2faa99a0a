package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// TakenError means that another source table has the target.
type TakenError struct {
	Source       schema.Name
	Group, Topic string
}

func (e *TakenError) Error() string {
	return fmt.Sprintf("two sources map to this one table, %s and the topic %s of the group %s: "+
		"choose another target.table, such as public.st_${database_name}_${table_name}; or capture only one of them, and run `capture resync --all`",
		e.Source, e.Topic, e.Group)
}

// begin runs the first barrier of a table that is new, adrift, or back after its end.
func (c *Conn) begin(ctx context.Context, r *record, b *control.Barrier) error {
	if r.Built == nil || r.Yielded {
		*r = record{Layout: *b.Layout, Target: c.Table.target(b.Shape.Name)}
		if err := c.claim(ctx, r); err != nil {
			return err
		}
	}
	exists, err := c.exists(ctx, r.Target.sql())
	if err != nil {
		return err
	}
	if !exists || r.Built == nil {
		*r = record{Layout: *b.Layout, Target: r.Target, Built: b.Shape}
		if err := c.adopt(ctx, r); err != nil || b.Action != control.Stage {
			return err
		}
	}
	return c.change(ctx, r, b)
}

// claim reserves a target. One that a table of this group has left, by a rename perhaps, is taken over as it is.
func (c *Conn) claim(ctx context.Context, r *record) error {
	if _, err := c.db.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('millrace target'), hashtext($1))", r.Target.sql()); err != nil {
		return classify(err)
	}
	taken := &TakenError{Source: r.Shape.Name}
	err := c.db.QueryRow(ctx, "SELECT consumer_group, topic FROM "+c.own("tables")+" WHERE target = $1", r.Target.sql()).Scan(&taken.Group, &taken.Topic)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case err != nil:
		return classify(err)
	case taken.Group != c.Group:
		return taken
	}
	former, err := c.lockTable(ctx, taken.Topic, nil)
	if err != nil {
		return err
	}
	if former.Flowing() && !former.Ended {
		return taken
	}
	r.Built, r.Shared, former.Yielded = former.Built, former.Shared, true
	return c.rewrite(ctx, former, c.Group+" "+taken.Topic)
}

// adopt creates a table's target, or takes one that the user made.
func (c *Conn) adopt(ctx context.Context, r *record) error {
	target := r.target()
	actual, err := c.columnTypes(ctx, r.Target)
	if err != nil {
		return err
	}
	if len(actual) == 0 {
		slog.Info("creating table", "table", r.Target.String(), "source", r.Shape.Name.String())
		return c.createIn(ctx, r.Target.Schema, target.create())
	}
	if err := c.checkFit(ctx, target, actual); err != nil {
		return err
	}
	if err := c.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+r.Target.sql()+")").Scan(&r.Shared); err != nil || !r.Shared {
		return classify(err)
	}
	slog.Warn("the target already has rows; those that the source lacks will stay", "table", r.Target.String())
	return c.createIn(ctx, r.Target.Schema, r.ledger().drop(), r.ledger().create())
}
