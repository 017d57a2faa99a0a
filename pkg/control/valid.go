package control

import (
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// complete reports whether a barrier has the parts that its action needs, and no index that points outside them.
func (b *Barrier) complete() bool {
	topics := map[string]bool{}
	for _, at := range b.Epochs {
		topics[at.Topic] = true
	}
	switch {
	case (len(b.Epochs) == 0) != (b.Action == Restart), len(topics) != len(b.Epochs), (b.Action == Follow) != (b.Cascade != nil),
		b.Layout != nil && !b.Shape.Valid():
		return false
	case b.Action == Alter:
		return b.Layout != nil && len(b.From) == len(b.Shape.Columns) && len(b.Fill) == len(b.From)
	case b.Action != Follow:
		return true
	}
	links := b.Cascade.Links
	return !slices.ContainsFunc(links, func(l Link) bool {
		return !topics[l.Child] || len(l.Folded) != len(l.Columns) || len(l.ParentColumns) != len(l.Columns)
	}) && !slices.ContainsFunc(b.Cascade.Steps, func(s Step) bool {
		return s.Link < 0 || s.Link >= len(links) ||
			slices.ContainsFunc(slices.Concat(s.Old, s.New), func(key schema.Row) bool { return len(key) != len(links[s.Link].Columns) })
	})
}

// Fits reports whether the columns that a barrier names exist in one of its tables, as that was before it.
func (b *Barrier) Fits(topic string, shape *schema.Table) bool {
	outside := func(column int) bool { return column < 0 || column >= len(shape.Columns) }
	if b.Cascade != nil {
		return !slices.ContainsFunc(b.Cascade.Links, func(l Link) bool { return l.Child == topic && slices.ContainsFunc(l.Columns, outside) })
	}
	return !slices.ContainsFunc(b.From, func(column int) bool { return column != -1 && outside(column) })
}
