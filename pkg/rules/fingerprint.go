package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/schema"
)

// Fingerprint identifies what the rules do to a table, however they are
// spelled. It is empty if nothing applies to the table. Capture stores it and resyncs
// a table when it changes, so the lines that it is made of are a stored format.
func (s Set) Fingerprint(name schema.Name) string {
	lines := s.merge(name).describe()
	if s.DecimalsAsDouble {
		lines = append(lines, "decimals as double")
	}
	if len(lines) == 0 {
		return ""
	}
	slices.Sort(lines)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(lines)))
	return hex.EncodeToString(sum[:16])
}

// describe returns one line for each thing that affects the output.
func (m *merged) describe() []string {
	var lines []string
	if m.key != nil {
		lines = append(lines, fmt.Sprintf("key %q", m.key.value))
	}
	if len(m.keeps) > 0 {
		kept := slices.DeleteFunc(slices.Sorted(slices.Values(m.keeps[0].value)), func(name string) bool {
			t := m.treatment(name)
			return len(m.leftOut(name)) > 0 || t.drop != nil || t.set != nil
		})
		lines = append(lines, fmt.Sprintf("keep %q", kept))
	}
	for _, filter := range m.filters {
		lines = append(lines, "where "+filter.value.String())
	}
	for name, t := range m.columns {
		if t.drop != nil && len(m.keeps) == 0 {
			lines = append(lines, fmt.Sprintf("drop %q", name))
		}
		if t.set != nil {
			lines = append(lines, fmt.Sprintf("set %q %s", name, t.set.value))
		}
		if t.cast != nil {
			lines = append(lines, fmt.Sprintf("cast %q %s", name, t.cast.value))
		}
		if t.mask != nil {
			lines = append(lines, fmt.Sprintf("mask %q %s %q", name, t.mask.value.mask, t.mask.value.salt))
		}
	}
	return lines
}
