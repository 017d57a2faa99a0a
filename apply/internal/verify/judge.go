package verify

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// A round of judging opens a window on the table's topic, reads the source, waits until the target has caught
// up, reads the target, reads the source again, and waits until capture has published all that happened meanwhile.
//
// A row that the window does not show was the same in the source all along, and the target had all its
// changes. So if the two differ, that is no change on its way. A row that the window shows is cleared if the
// target's is one that the source was seen to have. It is cleared too if both sides' are among its images in the
// topic: capture has then published it truly, and apply has written it truly. Any other goes into the next round.
const rounds = 4

// sight is what one side had under a key.
type sight struct {
	tally
	columns []uint32
}

// suspect is one key in one round.
type suspect struct {
	key                   string
	before, target, after sight
	// changed is set if the topic shows the key. The others are set if one of its images is the side's row.
	changed, sourceShown, targetShown bool
	// unseen is set if the row may have changed and changed back without a record.
	unseen bool
}

// judgeSuspects judges those that wait, in batches of bounded size.
func (t *table) judgeSuspects(ctx context.Context) error {
	const cells = 1 << 20
	keys := slices.DeleteFunc(t.suspects.keys, func(key string) bool { return t.differing[key] })
	slices.Sort(keys)
	t.suspects.keys = nil
	for batch := range slices.Chunk(slices.Compact(keys), min(control.MaxRepairKeys+1, cells/len(t.form.Shape.Columns))) {
		if len(t.differing) > control.MaxRepairKeys {
			return errEnough
		}
		for round := 0; round < rounds && len(batch) > 0; round++ {
			var err error
			if batch, err = t.judge(ctx, batch); err != nil {
				return err
			}
		}
		t.result.Unjudged += int64(len(batch))
	}
	if len(t.differing) > control.MaxRepairKeys {
		return errEnough
	} else if t.suspects.overflow {
		return errors.New("more of its rows were changing than can be judged")
	}
	return nil
}

// judge runs one round, and returns the keys for the next.
func (t *table) judge(ctx context.Context, keys []string) (again []string, err error) {
	open := make([]*suspect, len(keys))
	for i, key := range keys {
		open[i] = &suspect{key: key}
	}
	window, err := t.pipeline.link.Watch(ctx, t.Target.Job, t.stored.Topic)
	if err != nil {
		return nil, err
	}
	if err := t.see(ctx, t.source, open, func(s *suspect) *sight { return &s.before }); err != nil {
		return nil, err
	}
	if err := t.pipeline.catchUp(ctx, func(name schema.Name) bool { return name == t.result.name }); err != nil {
		return nil, err
	}
	if err := t.seeTarget(ctx, open); err != nil {
		return nil, err
	}
	if open = slices.DeleteFunc(open, func(s *suspect) bool { return t.agree(s.before, s.target) }); len(open) == 0 {
		return nil, nil
	}
	if err := t.with(ctx, func(w *worker) error { return w.source.AwaitVisible(ctx) }); err != nil {
		return nil, err
	}
	if err := t.see(ctx, t.source, open, func(s *suspect) *sight { return &s.after }); err != nil {
		return nil, err
	}
	if open = slices.DeleteFunc(open, func(s *suspect) bool { return t.agree(s.after, s.target) }); len(open) == 0 {
		return nil, nil
	}
	err = t.readWindow(ctx, window, open)
	if err != nil {
		return nil, err
	}
	for _, s := range open {
		switch {
		case s.sourceShown && s.targetShown && !t.form.Shape.Keyless():
		case s.changed || s.unseen || s.before.tally != s.after.tally:
			again = append(again, s.key)
		default:
			t.convict(s)
		}
	}
	return again, nil
}

func (t *table) agree(source, target sight) bool {
	return source.tally == target.tally || t.tolerates(source.copies-target.copies)
}

// see reads the suspects' rows on one side.
func (t *table) see(ctx context.Context, r *reader, all []*suspect, of func(*suspect) *sight) error {
	keys := make([]string, len(all))
	for i, s := range all {
		keys[i], *of(s) = s.key, sight{}
	}
	return t.with(ctx, func(w *worker) error {
		return r.lookUp(ctx, w, keys, true, func(i int, d *form.Digest) {
			s := of(all[i])
			if s.add(d, 1); !t.form.Shape.Keyless() {
				s.columns = d.Columns()
			}
		})
	})
}

// seeTarget counts a row that apply did not write only where the source has one too.
func (t *table) seeTarget(ctx context.Context, all []*suspect) error {
	of := func(s *suspect) *sight { return &s.target }
	if err := t.see(ctx, t.owned, all, of); err != nil || t.owned == t.target {
		return err
	}
	return t.see(ctx, t.target, slices.DeleteFunc(slices.Clone(all), func(s *suspect) bool { return s.target.copies > 0 || s.before.copies == 0 }), of)
}

// checkUnchanged fails unless the plan still holds.
func (t *table) checkUnchanged(ctx context.Context) error {
	if now, unsettled := t.pipeline.table(t.result.name); unsettled || now == nil || !reflect.DeepEqual(now.Record, t.stored.Record) {
		return errChanged
	}
	return t.with(ctx, func(w *worker) error {
		described, _, err := t.describe(ctx, w)
		if err == nil && !described.Equal(t.described) {
			return errChanged
		}
		return err
	})
}

func (t *table) convict(s *suspect) {
	d, lacking := Difference{Kind: Different}, s.after.copies-s.target.copies
	switch {
	case lacking > 0:
		d.Kind = Missing
	case lacking < 0:
		d.Kind = Extra
	default:
		d.Columns = t.differingColumns(s)
	}
	if t.form.Shape.Keyless() {
		d.Copies = max(lacking, -lacking)
	} else {
		d.Key = t.form.KeyText(s.key)
	}
	t.differing[s.key], t.result.Differences = true, append(t.result.Differences, d)
}
