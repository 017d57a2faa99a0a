package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/schema"
)

// readWindow waits for capture, and notes what the topic shows of the suspects. It returns errChanged if DDL has come.
func (t *table) readWindow(ctx context.Context, window *catchup.Window, all []*suspect) error {
	if err := t.run.pipeline.sync(ctx); err != nil {
		return err
	}
	byKey := make(map[string]*suspect, len(all))
	for _, s := range all {
		byKey[s.key] = s
	}
	var digest form.Digest
	// show returns the suspect that a row is an image of, if any.
	show := func(row schema.Row) *suspect {
		if row == nil {
			return nil
		}
		t.topicForm.Digest(&digest, row, form.Topic)
		s := byKey[string(digest.Key)]
		if s != nil {
			s.shown(tally{copies: 1, sum: digest.Sum})
		}
		return s
	}
	var envelopes envelope.Reader
	var reshaped, unreadable bool
	rewritten := map[string]bool{}
	err := window.Read(ctx, func(b *control.Barrier) {
		reshaped = reshaped || b.Action != control.Follow
		t.noteRewritten(b.Cascade, rewritten)
	}, func(value []byte) {
		before, after, err := envelopes.Read(t.stored.Codec, value)
		unreadable = unreadable || err != nil
		if s := cmp.Or(show(before), show(after)); s != nil && (before == nil || after == nil) {
			s.shown(tally{}) // before an insert and after a delete, there is no row
		}
	})
	if err == nil && reshaped {
		return errChanged
	}
	for _, s := range all {
		s.unseen = unreadable || len(rewritten) > 0 && t.explains(rewritten, s)
	}
	return cmp.Or(err, t.checkUnchanged(ctx))
}

// noteRewritten adds the columns that foreign-key actions may have updated. Those leave no record, so a row
// can change and change back unseen. A cascading delete cannot do that: it takes an insert to undo it.
func (t *table) noteRewritten(c *control.Cascade, columns map[string]bool) {
	if c == nil || !slices.ContainsFunc(c.Steps, func(step control.Step) bool { return len(step.New) > 0 }) {
		return
	}
	published := t.stored.Shape.Columns
	for _, l := range c.Links {
		for _, i := range l.Columns {
			if l.Child == t.stored.Topic && i < len(published) {
				columns[published[i].Name] = true
			}
		}
	}
}

// explains reports whether changes to some columns alone could make the two sides look as they do.
func (t *table) explains(columns map[string]bool, s *suspect) bool {
	shape := t.stored.Shape
	if shape.Keyless() || slices.ContainsFunc(shape.KeyColumns(), func(i int) bool { return columns[shape.Columns[i].Name] }) {
		return true
	}
	return s.after.copies == s.target.copies && !slices.ContainsFunc(t.differingColumns(s), func(name string) bool { return !columns[name] })
}

// shown notes an image of the row in the topic.
func (s *suspect) shown(image tally) {
	s.changed = true
	s.sourceShown = s.sourceShown || image == s.before.tally || image == s.after.tally
	s.targetShown = s.targetShown || image == s.target.tally
}
