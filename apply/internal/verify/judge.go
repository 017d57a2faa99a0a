package verify

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/control"
)

// rounds bounds how often a row that keeps changing is judged.
const rounds = 4

// sight is what one side had under a key.
type sight struct {
	tally
	// columns has a hash of each, to name those that differ. It is nil without a key.
	columns []uint32
}

// suspect is one key in one round.
type suspect struct {
	key string
	// before and after are the source's, on either side of the read of the target.
	before, target, after sight
	// changed is set if the topic shows the key. The others are set if one of its images is the side's row.
	changed, sourceShown, targetShown bool
	// unseen is set if the row may have changed and changed back without a record.
	unseen bool
}

func (t *table) judgeIfMany(ctx context.Context) error {
	if !t.suspects.many() {
		return nil
	}
	return t.judgeSuspects(ctx)
}

// judgeSuspects judges those that wait. It returns errEnough once more rows differ than a repair takes.
func (t *table) judgeSuspects(ctx context.Context) error {
	// A batch has just enough keys to reach errEnough, or fewer if the hashes of their columns would take much memory.
	const maxHashes = 1 << 20
	size := min(control.MaxRepairKeys+1, maxHashes/len(t.form.Shape.Columns))
	keys, overflow := t.suspects.take()
	for batch := range slices.Chunk(slices.DeleteFunc(keys, func(key string) bool { return t.differing[key] }), size) {
		for round := 0; round < rounds && len(batch) > 0; round++ {
			var err error
			if batch, err = t.judge(ctx, batch); err != nil {
				return err
			}
		}
		t.result.Unjudged += int64(len(batch))
		if len(t.differing) > control.MaxRepairKeys {
			return errEnough
		}
	}
	if overflow {
		return errors.New("more of its rows were changing than can be judged")
	}
	return nil
}

// judge runs one round, and returns the keys for the next.
//
// It opens a window on the table's topic, reads the source, waits until the target has caught up, reads the target,
// reads the source again, and then reads in the window what capture has published meanwhile.
//
//   - A row is cleared if the target's is one that the source was seen to have.
//   - It is cleared too if both sides' are among its images in the window: capture has then published it truly,
//     and apply has written it truly.
//   - A row that the window does not show was the same in the source all along, and the target had all its
//     changes. So it is a difference.
//   - Any other goes into the next round.
func (t *table) judge(ctx context.Context, keys []string) (again []string, err error) {
	open := make([]*suspect, len(keys))
	for i, key := range keys {
		open[i] = &suspect{key: key}
	}
	window, err := t.run.pipeline.link.Watch(ctx, t.stored.Topic)
	if err != nil {
		return nil, err
	}
	if err := t.see(ctx, t.source, open, func(s *suspect) *sight { return &s.before }); err != nil {
		return nil, err
	}
	if err := t.catchUp(ctx); err != nil {
		return nil, err
	}
	if err := t.seeTarget(ctx, open); err != nil {
		return nil, err
	}
	if open = slices.DeleteFunc(open, func(s *suspect) bool { return t.agree(s.before, s.target) }); len(open) == 0 {
		return nil, nil
	}
	if err := t.run.pool.with(ctx, func(w *worker) error { return w.source.AwaitVisible(ctx) }); err != nil {
		return nil, err
	}
	if err := t.see(ctx, t.source, open, func(s *suspect) *sight { return &s.after }); err != nil {
		return nil, err
	}
	if open = slices.DeleteFunc(open, func(s *suspect) bool { return t.agree(s.after, s.target) }); len(open) == 0 {
		return nil, nil
	}
	if err := t.readWindow(ctx, window, open); err != nil {
		return nil, err
	}
	for _, s := range open {
		switch {
		case s.sourceShown && s.targetShown && !t.form.Shape.Keyless(): // without a key, an image says nothing of the number of copies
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

// tolerates reports whether it is no difference that the target lacks this many copies of a row, where a negative number is a surplus.
// If the target had rows before and has no key, nothing tells those from extra ones.
func (t *table) tolerates(lacking int64) bool {
	return lacking < 0 && t.stored.Shared && t.form.Shape.Keyless()
}

// see reads the suspects' rows on one side, each into the sight that of gives.
func (t *table) see(ctx context.Context, r *reader, all []*suspect, of func(*suspect) *sight) error {
	keys := make([]string, len(all))
	for i, s := range all {
		keys[i], *of(s) = s.key, sight{}
	}
	return t.run.pool.with(ctx, func(w *worker) error {
		return r.lookUp(ctx, w, keys, readAll, func(i int, d *form.Digest) {
			s := of(all[i])
			s.add(d, 1)
			if !t.form.Shape.Keyless() {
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
	lacking := slices.DeleteFunc(slices.Clone(all), func(s *suspect) bool { return s.target.copies > 0 || s.before.copies == 0 })
	return t.see(ctx, t.target, lacking, of)
}

// convict notes a suspect as a difference.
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
	t.differing[s.key] = true
	t.result.Differences = append(t.result.Differences, d)
}

// differingColumns is for a row that both sides have.
func (t *table) differingColumns(s *suspect) (names []string) {
	for i, sum := range s.after.columns {
		if sum != s.target.columns[i] {
			names = append(names, t.form.Shape.Columns[i].Name)
		}
	}
	return names
}
