package compare

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// shownBytes is the most that a report keeps of one value.
const shownBytes = 200

// abridged copies the row out of the scan's buffers. A long value is cut, and gains a checksum so that a difference
// past the cut still shows.
func (r row) abridged() row {
	out := make(row, len(r))
	for i, value := range r {
		out[i] = bytes.Clone(value[:min(len(value), shownBytes)])
		if len(value) > shownBytes {
			out[i] = fmt.Appendf(out[i], "... (%d bytes, crc %08x)", len(value), crc32.ChecksumIEEE(value))
		}
	}
	return out
}

func sameValue(a, b []byte) bool {
	return (a == nil) == (b == nil) && bytes.Equal(a, b)
}

func (p *pair) sameKey(a, b row) bool {
	for i, c := range p.columns {
		if c.key && !sameValue(a[i], b[i]) {
			return false
		}
	}
	return true
}

func (p *pair) show(r row) string {
	parts := make([]string, len(r))
	for i, c := range p.columns {
		parts[i] = c.source + "=" + c.show(r[i])
	}
	return strings.Join(parts, " ")
}

// showChange names the key and only the columns that differ.
func (p *pair) showChange(source, target row) string {
	var key, changes []string
	for i, c := range p.columns {
		switch {
		case c.key:
			key = append(key, c.source+"="+c.show(source[i]))
		case !sameValue(source[i], target[i]):
			changes = append(changes, fmt.Sprintf("%s is %s in the source and %s in the target",
				c.source, c.show(source[i]), c.show(target[i])))
		}
	}
	return strings.Join(key, " ") + ": " + strings.Join(changes, "; ")
}

func (c column) show(value []byte) string {
	switch {
	case value == nil:
		return "NULL"
	case c.form.show != nil && len(value) == 8: // a target's column can change its type during the scan
		return c.form.show(value)
	default:
		return fmt.Sprintf("%q", value)
	}
}

// sample is a distinct row of one side.
type sample struct {
	copies int
	row    row
}

func (p *pair) collect(into map[uint64]sample, wanted []int) func(row) {
	h := hasher{pair: p}
	return func(r row) {
		bucket, sum := h.hash(r)
		if !slices.Contains(wanted, bucket) {
			return
		}
		s, seen := into[sum]
		if !seen {
			s = sample{row: r.abridged()}
		}
		s.copies++
		into[sum] = s
	}
}

// examples describes the rows of the given buckets that one side has more often than the other.
func (p *pair) examples(ctx context.Context, wanted []int) ([]string, error) {
	source, target := map[uint64]sample{}, map[uint64]sample{}
	if err := p.scanBoth(ctx, p.collect(source, wanted), p.collect(target, wanted)); err != nil {
		return nil, err
	}
	missing, extra := surplus(source, target), surplus(target, source)
	var lines []string
	for _, s := range missing {
		i := slices.IndexFunc(extra, func(t sample) bool { return p.keyed && p.sameKey(s.row, t.row) })
		if i < 0 {
			lines = append(lines, fmt.Sprintf("  %d more in the source: %s", s.copies, p.show(s.row)))
			continue
		}
		lines = append(lines, "  changed: "+p.showChange(s.row, extra[i].row))
		extra = slices.Delete(extra, i, i+1)
	}
	for _, s := range extra {
		lines = append(lines, fmt.Sprintf("  %d more in the target: %s", s.copies, p.show(s.row)))
	}
	return lines[:min(len(lines), shownRows)], nil
}

func surplus(side, other map[uint64]sample) []sample {
	var more []sample
	for _, sum := range slices.Sorted(maps.Keys(side)) {
		s := side[sum]
		if s.copies -= other[sum].copies; s.copies > 0 {
			more = append(more, s)
		}
	}
	return more
}
