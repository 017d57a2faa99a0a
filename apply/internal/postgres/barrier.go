package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// errNotYet rolls back a barrier that must be tried again.
var errNotYet = errors.New("the barrier cannot run yet")

const lockNotAvailable = "55P03"

// barrierSettings keep a change that waits for a long query from holding up every later reader.
const barrierSettings = "SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = 0; SET LOCAL jit = off; SELECT " + giveUpWhenIdle

// Run runs a barrier, once every mark has reached it and unless another member has.
// It returns the barrier's tables as they are afterwards, or nil if it must be
// tried again. offset is the barrier's in the control topic. known holds those tables as the caller last saw them, if it did.
func (c *Conn) Run(ctx context.Context, b *control.Barrier, offset int64, known []*Table) ([]*Table, error) {
	tables := make([]*Table, len(b.Epochs))
	err := c.transact(ctx, func() (err error) {
		if err := c.exec(ctx, barrierSettings); err != nil {
			return err
		}
		if first := b.Epochs[0]; known[0] == nil { // there may be no row to lock
			if _, err := c.db.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('millrace'), hashtext($1))", first.Topic); err != nil {
				return classify(err)
			}
		}
		for i, at := range b.Epochs {
			if tables[i], err = c.lockTable(ctx, at.Topic, known[i]); sqlState(err) == lockNotAvailable {
				return errNotYet
			} else if err != nil {
				return err
			}
			restored := known[i] != nil && (tables[i] == nil || tables[i].Epoch < known[i].Epoch)
			if restored || tables[i] != nil && offset < tables[i].AdriftUntil {
				return ErrMoved
			}
		}
		if tables[0] != nil && tables[0].Epoch >= b.Epochs[0].Number {
			return nil
		}
		if err := c.checkReached(ctx, b, tables); err != nil {
			return err
		}
		return c.run(ctx, b, tables)
	})
	if sqlState(err) == lockNotAvailable {
		slog.Warn("a change of the target waits for a lock that another session holds", "topic", b.Epochs[0].Topic)
	} else if !errors.Is(err, errNotYet) {
		return tables, err
	}
	return nil, nil
}

func topicsOf(b *control.Barrier) (topics []string) {
	for _, at := range b.Epochs {
		topics = append(topics, at.Topic)
	}
	return topics
}

func (c *Conn) checkReached(ctx context.Context, b *control.Barrier, tables []*Table) error {
	for i, at := range b.Epochs {
		if flowing := tables[i].Flowing(); flowing && tables[i].Epoch != at.Number-1 || !flowing && (b.Layout == nil || b.Action == control.Alter) {
			return fmt.Errorf("%w: the barrier before number %d of %s is missing", control.ErrGap, at.Number, at.Topic)
		}
	}
	if tables[0] != nil && tables[0].Ended {
		return nil // nothing is published after an end, and the topic may be a new one
	}
	marks, err := c.Marks(ctx, topicsOf(b))
	if err != nil {
		return err
	}
	for _, at := range b.Epochs {
		for number, offset := range at.Offsets {
			if mark, exists := marks[Partition{at.Topic, int32(number)}]; exists && mark < offset {
				return errNotYet
			}
		}
	}
	return nil
}

func (c *Conn) run(ctx context.Context, b *control.Barrier, tables []*Table) (err error) {
	records := make([]record, len(tables))
	for i, t := range tables {
		if t != nil {
			records[i] = t.record
		}
	}
	r := &records[0]
	switch {
	case b.Action == control.Follow:
		err = c.cascade(ctx, b.Cascade, tables)
	case tables[0].Flowing() && !r.Ended:
		err = c.change(ctx, r, b)
	default:
		err = c.begin(ctx, r, b)
	}
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && hasState(err, dependentObjects, notSupported) {
		return fmt.Errorf("%s cannot follow a change of %s: %s (%s); drop what depends on it, start again, and create that anew",
			r.Target, r.Shape.Name, server.Message, server.Detail)
	} else if sqlState(err) == undefinedTable {
		return fmt.Errorf("%w: %s was dropped or renamed: %w", control.ErrGap, r.Target, err)
	} else if err != nil {
		return fmt.Errorf("%s %s: %w", b.Action, r.Target, err)
	}
	if err := c.lockMarks(ctx, topicsOf(b)); err != nil {
		return err
	}
	for i, at := range b.Epochs {
		if tables[i], err = c.saveTable(ctx, &records[i], at, tables[i]); err != nil {
			return err
		}
	}
	return nil
}

// change runs a barrier of one table.
func (c *Conn) change(ctx context.Context, r *record, b *control.Barrier) error {
	was := *r
	if r.Ended = b.Action == control.End; b.Layout != nil {
		r.Layout = *b.Layout
	}
	if c.OnDDL == StopOnDDL && (b.Statement || !sameColumns(was.Shape, r.Shape)) {
		return fmt.Errorf("%s was changed by DDL, and target.on_ddl is stop: set it to follow or keep_data to go on", r.Shape.Name)
	}
	log := slog.With("table", r.Target.String())
	switch b.Action {
	case control.End:
		log.Info("source table is no longer captured; the target stays")
		r.Staged = false
		return c.exec(ctx, r.stage().drop())
	case control.Stage:
		log.Info("resync begins")
		r.Staged = true
		return c.exec(ctx, "SELECT FROM "+r.Target.sql()+" LIMIT 0", r.stage().drop(), r.stage().create()) // a dropped target shows now
	case control.Swap:
		log.Info("resync ends")
		r.Staged = false
		return c.swap(ctx, r)
	case control.Replace:
		log.Info("source table was emptied", "on_ddl", string(c.OnDDL))
		r.Staged = false
		if err := c.exec(ctx, r.stage().drop()); err != nil || c.OnDDL == KeepData && sameColumns(r.Built, r.Shape) {
			r.Built = r.Shape // the columns may come in another order
			return err
		}
		return c.rebuild(ctx, r)
	case control.Alter:
		log.Info("changing columns")
		if !r.Staged {
			r.Built = r.Shape
		}
		for i, to := range r.relations() {
			if err := c.alter(ctx, was.relations()[i], to, b, c.OnDDL == KeepData && to.name == r.Target); err != nil {
				return err
			}
		}
		return nil
	default:
		return errors.New("this release does not know the barrier: upgrade Millrace")
	}
}
