package control

import (
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// Parse reads a barrier.
func Parse(value []byte) (*Barrier, error) {
	b := &Barrier{}
	if err := Unmarshal(value, Version, b); err != nil {
		return nil, err
	}
	if !b.complete() {
		return nil, fmt.Errorf("the %q barrier is incomplete", b.Action)
	}
	return b, nil
}

// complete reports whether a barrier has the parts that its action needs, and no index that points outside them.
func (b *Barrier) complete() bool {
	topics := map[string]bool{}
	for _, at := range b.Epochs {
		topics[at.Topic] = true
	}
	switch {
	case (len(b.Epochs) == 0) != (b.Action == Restart),
		len(topics) != len(b.Epochs),
		(b.Action == Follow) != (b.Cascade != nil),
		b.Layout != nil && !b.Shape.Valid():
		return false
	case b.Action == Alter:
		return b.Layout != nil && len(b.From) == len(b.Shape.Columns) && len(b.Fill) == len(b.From)
	case b.Action == Follow:
		return b.Cascade.complete(topics)
	}
	return true
}

// complete takes the topics that the barrier has an epoch for.
func (c *Cascade) complete(topics map[string]bool) bool {
	for _, l := range c.Links {
		if !topics[l.Child] || len(l.Folded) != len(l.Columns) || len(l.ParentColumns) != len(l.Columns) {
			return false
		}
	}
	for _, s := range c.Steps {
		if s.Link < 0 || s.Link >= len(c.Links) {
			return false
		}
		misfit := func(key schema.Row) bool { return len(key) != len(c.Links[s.Link].Columns) }
		if slices.ContainsFunc(s.Old, misfit) || slices.ContainsFunc(s.New, misfit) {
			return false
		}
	}
	return true
}

// Fits reports whether the columns that a barrier names exist in one of its tables, as that was before it.
func (b *Barrier) Fits(topic string, shape *schema.Table) bool {
	outside := func(column int) bool { return column < 0 || column >= len(shape.Columns) }
	if b.Cascade != nil {
		return !slices.ContainsFunc(b.Cascade.Links, func(l Link) bool { return l.Child == topic && slices.ContainsFunc(l.Columns, outside) })
	}
	return !slices.ContainsFunc(b.From, func(column int) bool { return column != -1 && outside(column) })
}
