package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/control"
)

// errNotYet rolls back what must be tried again, or is not needed.
var errNotYet = errors.New("the barrier cannot run yet")

// Run runs a barrier, once every mark has reached it and unless another member has.
// It returns the barrier's tables as they are afterwards, or nil if it must be
// tried again. offset is the barrier's in the control topic. known holds those tables as the caller last saw them, if it did.
func (c *Conn) Run(ctx context.Context, b *control.Barrier, offset int64, known []*Table) ([]*Table, error) {
	tables := make([]*Table, len(b.Epochs))
	err := c.transact(ctx, func() (err error) {
		err = c.db.Lock(ctx, "topic "+c.Group+" "+b.Epochs[0].Topic) // there may be no row to lock
		var due []int                                                // the tables that no member has taken past the barrier
		for i := 0; i < len(b.Epochs) && err == nil; i++ {
			if tables[i], err = c.lockTable(ctx, b.Epochs[i].Topic, known[i]); err != nil {
				break
			}
			restored := known[i] != nil && (tables[i] == nil || tables[i].Epoch < known[i].Epoch)
			if restored || tables[i] != nil && offset < tables[i].AdriftUntil {
				return ErrMoved
			}
			if tables[i] == nil || tables[i].Epoch < b.Epochs[i].Number {
				due = append(due, i)
			}
		}
		if errors.Is(err, ErrBusy) {
			return errNotYet
		} else if err != nil || due == nil {
			return err
		}
		if err := c.checkReached(ctx, b, tables, due); err != nil {
			return err
		}
		if slices.ContainsFunc(due, func(i int) bool { return tables[i].Flowing() && !b.Fits(tables[i].Topic, tables[i].Shape) }) {
			return fmt.Errorf("%w: offset %d of %s names a column that its table lacks", control.ErrGap, offset, control.Topic(c.Job))
		}
		return c.run(ctx, b, tables, due)
	})
	if errors.Is(err, ErrBusy) {
		slog.Warn("a change of the target waits for a lock that another session holds", "topic", b.Epochs[0].Topic)
	} else if !errors.Is(err, errNotYet) {
		return tables, err
	}
	return nil, nil
}

func topicsOf(b *control.Barrier, due []int) (topics []string) {
	for _, i := range due {
		topics = append(topics, b.Epochs[i].Topic)
	}
	return topics
}

func (c *Conn) checkReached(ctx context.Context, b *control.Barrier, tables []*Table, due []int) error {
	for _, i := range due {
		at := b.Epochs[i]
		if flowing := tables[i].Flowing(); flowing && tables[i].Epoch != at.Number-1 || !flowing && (b.Layout == nil || b.Action == control.Alter) {
			return fmt.Errorf("%w: the barrier before number %d of %s is missing", control.ErrGap, at.Number, at.Topic)
		}
	}
	if !tables[0].Active() {
		return nil // nothing is published after an end, and the topic may be a new one
	}
	marks, err := c.Marks(ctx, topicsOf(b, due)...)
	for _, i := range due {
		for number, offset := range b.Epochs[i].Offsets {
			if mark, exists := marks[Partition{b.Epochs[i].Topic, int32(number)}]; exists && mark < offset {
				return errNotYet
			}
		}
	}
	return err
}

// change is one barrier at work on one table's record.
type change struct {
	*Conn
	r *Record
	b *control.Barrier
	// tidying runs once the record is stored. Where DDL commits by itself, a crash may leave it undone, which does no harm.
	tidying []Step
}

func (c *Conn) run(ctx context.Context, b *control.Barrier, tables []*Table, due []int) (err error) {
	records := make([]Record, len(tables))
	for i, t := range tables {
		if t != nil {
			records[i] = t.Record
		}
	}
	k := &change{Conn: c, r: &records[0], b: b}
	switch {
	case b.Action == control.Follow:
		err = c.cascade(ctx, b, tables, due)
	case tables[0].Active() && !k.movesAway():
		err = k.next(ctx)
	default:
		err = k.begin(ctx)
	}
	if errors.Is(err, ErrMissing) {
		return fmt.Errorf("%w: %s was dropped or renamed: %w", control.ErrGap, k.r.Target, err)
	} else if err != nil {
		return fmt.Errorf("%s cannot follow %s: %w", k.r.Target, b.Epochs[0].Table, err)
	}
	marks, err := c.lockMarks(ctx, topicsOf(b, due))
	for _, i := range due {
		was, r := tables[i], &records[i]
		if r.AdriftUntil = 0; err == nil {
			err = c.enterEpoch(ctx, b.Epochs[i], marks, was != nil && was.TopicID != r.TopicID)
		}
		if err == nil {
			tables[i], err = c.store(ctx, r, b.Epochs[i].Number, was)
		}
	}
	if err != nil {
		return err
	}
	return c.steps(ctx, k.tidying...)
}

// movesAway reports whether the barrier starts from no rows, and the configuration now has another target for the table.
func (k *change) movesAway() bool {
	if k.b.Action != control.Stage && k.b.Action != control.Replace {
		return false
	}
	return k.Place(k.r.Layout).Target != k.r.Target
}

// relayout takes the barrier's layout. One that starts from no rows also takes the form that the configuration has now,
// unless the table is merged: its shards must have one form.
func (k *change) relayout() error {
	r, was := k.r, k.r.current().Relation(Name{})
	if k.b.Layout != nil {
		r.Layout = *k.b.Layout
	}
	former := r.Form
	if (k.b.Action == control.Stage || k.b.Action == control.Replace) && !former.Merge {
		r.Form = k.Place(r.Layout).Form
		r.Form.Merge = false // it takes another table
	}
	r.retype(func(i int) string {
		now := &r.Shape.Columns[i]
		old := was.Named(former.column(now.Name))
		if k.b.Action == control.Alter {
			old = was.At(k.b.From[i])
		}
		// A column that the user made keeps its type while the values are of the same kind.
		if name := strings.ToLower(now.Name); old == nil || former.Overrides[name] != r.Form.Overrides[name] ||
			k.b.Action != control.Alter && old.Source.Kind() != now.Kind() {
			return ""
		}
		return old.Type
	})
	return r.current().validate()
}

// next runs a barrier of a table that has a target.
func (k *change) next(ctx context.Context) error {
	r, b, was := k.r, k.b, *k.r
	if r.Ended = b.Action == control.End; !r.Ended {
		if err := k.relayout(); err != nil {
			return err
		}
	}
	if k.OnDDL == StopOnDDL && (b.Statement || !sameColumns(&Build{Shape: was.Shape}, &Build{Shape: r.Shape})) {
		return fmt.Errorf("%s was changed by DDL, and target.on_ddl is stop: set it to follow or keep_data to go on", r.Shape.Name)
	}
	log, stage := slog.With("table", r.Target.String()), r.stage()
	if r.Staged && b.Action != control.Alter && b.Action != control.Stage {
		r.Staged, k.tidying = false, append(k.tidying, Drop{stage.Name})
	}
	switch b.Action {
	case control.End:
		log.Info("source table is no longer captured; the target stays")
		return nil
	case control.Stage:
		log.Info("resync begins")
		if _, err := k.db.Query(ctx, "SELECT 1 FROM "+r.Target.SQL()+" LIMIT 0"); err != nil { // a dropped target shows now
			return err
		}
		r.Staged = true
		return k.steps(ctx, Drop{stage.Name}, Create{stage})
	case control.Swap:
		log.Info("resync ends")
		return k.swap(ctx)
	case control.Replace:
		log.Info("source table was emptied", "on_ddl", string(k.OnDDL))
		if k.OnDDL == KeepData && sameColumns(r.Built, r.current()) {
			r.Built = r.current() // the columns may come in another order
			return nil
		}
		return k.rebuild(ctx)
	case control.Alter:
		log.Info("changing columns")
		return k.alter(ctx, &was)
	default:
		return errors.New("this release does not know the barrier: upgrade Millrace")
	}
}
