package compare

import (
	"bytes"
	"fmt"
	"hash/crc32"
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
