package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to three names that look most like a text which matched none of them.
// The text may be a pattern, and the names may be db.table.
func Nearest(text string, names []string) []string {
	text = strings.ToLower(strings.ReplaceAll(text, `\`, ""))
	distances := make(map[string]int, len(names))
	for _, name := range names {
		lower := strings.ToLower(name)
		_, table, _ := strings.Cut(lower, ".")
		distances[name] = distance(text, lower, table)
	}
	sorted := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return distances[a] - distances[b] })
	return sorted[:min(len(sorted), 3)]
}

// distance counts the slips from what was typed to a dotted name. Giving only the name's last part counts as one.
func distance(typed, name, lastPart string) int {
	return min(levenshtein.ComputeDistance(typed, name), levenshtein.ComputeDistance(typed, lastPart)+1)
}

// keyDistance is distance, but 0 for the same letters in another order. A swap counts as two edits, which is much in a short key.
func keyDistance(typed, path string) int {
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	if slices.Equal(letters(typed), letters(path)) {
		return 0
	}
	return distance(typed, path, path[strings.LastIndex(path, ".")+1:])
}
