package ddl

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// maxValue is the ceiling of max_allowed_packet, and so of what a LONGTEXT holds.
const maxValue = 1 << 30

var (
	errNarrower = errors.New("becomes narrower")
	errRetyped  = errors.New("changes to another kind of type")
)

type integer struct{ bits, signedDigits, unsignedDigits int }

var integers = map[schema.Type]integer{
	schema.TinyInt: {8, 3, 3}, schema.SmallInt: {16, 5, 5}, schema.MediumInt: {24, 7, 8},
	schema.Int: {32, 10, 10}, schema.BigInt: {64, 19, 20},
}

// widenings lists what a type can become without a change to its values, if
// it is large enough. VARCHAR to CHAR trims, and a longer BINARY pads.
var widenings = map[schema.Type][]schema.Type{
	schema.Float:     {schema.Double},
	schema.Char:      {schema.VarChar, schema.Text},
	schema.VarChar:   {schema.Text},
	schema.VarBinary: {schema.Blob},
}

// keepsValues checks the attributes of a new definition that can rewrite old values.
func (d *definition) keepsValues(old, c *schema.Column, s Session, strict bool) error {
	floating := c.Type == schema.Float || c.Type == schema.Double
	switch {
	case old.Generated || c.Generated:
		return errors.New("is generated, and its expression may change")
	case d.autoIncrement && (old.Nullable || !s.has(modeNoAutoValueOnZero)):
		// Nothing says whether the column counted before, in which case its zeros would stay.
		return errors.New("may have its zeros renumbered by AUTO_INCREMENT")
	case old.Nullable && !c.Nullable && (!strict || c.Type == schema.Timestamp):
		return errors.New("may have its NULLs replaced")
	case floating && d.rounds():
		return errors.New("is rounded")
	case (floating || c.Type == schema.Decimal) && d.unsigned() && !strict:
		return errors.New("may have its negative values replaced")
	case c.Type == schema.Vector:
		return errors.New("may change its dimensions")
	}
	return nil
}

// widens checks that the new type holds every value of the old one, unchanged.
func widens(old, c *schema.Column, s Session, strict bool) error {
	if from, ok := integers[old.Type]; ok {
		return widensInteger(from, old.Unsigned, c)
	}
	switch {
	case old.Type != c.Type && !slices.Contains(widenings[old.Type], c.Type):
		return errRetyped
	case old.Charset != c.Charset &&
		(c.Charset != "utf8mb4" || !slices.Contains([]string{"ascii", "latin1", "utf8mb3"}, old.Charset)):
		return errors.New("changes to a character set that may lack its characters")
	case old.Type == schema.Char && s.has(modePadChar) && !sameType(old, c):
		return errors.New("may be padded with spaces")
	case (c.Type == schema.Binary || c.Type == schema.Bit) && c.Length > old.Length:
		return errors.New("is padded with zeros")
	case c.Type == schema.Enum || c.Type == schema.Set:
		return keepsLabels(old, c, strict)
	case c.Type == schema.Text:
		return narrowerIf(c.Length < longestText(old, c.Charset))
	case c.Type == schema.Decimal:
		return narrowerIf(c.Scale < old.Scale || wholeDigits(c) < wholeDigits(old))
	}
	return narrowerIf(c.Length < old.Length || c.Scale < old.Scale)
}

func narrowerIf(narrower bool) error {
	if narrower {
		return errNarrower
	}
	return nil
}

func wholeDigits(c *schema.Column) int { return int(c.Length) - c.Scale }

func widensInteger(from integer, unsigned bool, c *schema.Column) error {
	to, ok := integers[c.Type]
	switch {
	case c.Type == schema.Decimal && unsigned:
		return narrowerIf(wholeDigits(c) < from.unsignedDigits)
	case c.Type == schema.Decimal:
		return narrowerIf(wholeDigits(c) < from.signedDigits)
	case !ok:
		return errRetyped
	case unsigned == c.Unsigned:
		return narrowerIf(to.bits < from.bits)
	}
	return narrowerIf(c.Unsigned || to.bits <= from.bits)
}

// longestText returns the most bytes that a value of the column takes in a character set.
func longestText(c *schema.Column, charset string) int64 {
	length := min(c.Length, maxValue)
	switch {
	case c.Charset == "latin1" && charset != c.Charset:
		return length * 3 // the euro sign
	case c.Type == schema.Text:
		return length
	}
	return length * cmp.Or(charsets[c.Charset].width, 4)
}

// keepsLabels checks that every old value finds its own label. MySQL looks it
// up under the new collation, and only strict mode refuses labels that are equal there.
func keepsLabels(old, c *schema.Column, strict bool) error {
	places := make(map[string]int, len(c.Labels))
	for i, label := range c.Labels {
		places[label] = i
	}
	last := -1
	for _, label := range old.Labels {
		place, kept := places[label]
		switch {
		case !kept:
			return errors.New("loses a label")
		case c.Type == schema.Set && place < last:
			return errors.New("lists its members in another order")
		}
		last = place
	}
	if _, empty := places[""]; !sameType(old, c) && (empty && c.Type == schema.Set || !strict && !distinct(c)) {
		return errors.New("has labels that the server may confuse")
	}
	return nil
}

// distinct reports whether the labels are certain to differ under the column's collation.
func distinct(c *schema.Column) bool {
	// A language's collation can equate even plain letters, as Latin does with I and J.
	_, rules, _ := strings.Cut(c.Collation, "_")
	if !slices.Contains([]string{"", "bin", "general_ci", "swedish_ci", "unicode_ci", "unicode_520_ci"}, rules) &&
		!strings.HasPrefix(rules, "0900_") {
		return false
	}
	seen := make(map[string]bool, len(c.Labels))
	for _, label := range c.Labels {
		folded := strings.ToLower(label)
		if seen[folded] || strings.ContainsFunc(label, func(r rune) bool { return r < ' ' || r > 'z' }) {
			return false
		}
		seen[folded] = true
	}
	return true
}

func sameType(a, b *schema.Column) bool {
	renamed := *a
	renamed.Name, renamed.Nullable = b.Name, b.Nullable
	return reflect.DeepEqual(&renamed, b)
}

// sortsAlike reports whether a widened key column keeps its form and its order.
func sortsAlike(old, c *schema.Column) bool {
	return old.Kind() == c.Kind() && old.Scale == c.Scale && old.Collation == c.Collation &&
		slices.Equal(old.Labels, c.Labels[:min(len(old.Labels), len(c.Labels))])
}

// computesAlike reports whether every expression gives the same result for a
// widened column. UNSIGNED and ZEROFILL change arithmetic and printing, and
// schema.Column does not record all of them.
func computesAlike(old, c *schema.Column) bool {
	if _, ok := integers[c.Type]; ok {
		return !old.Unsigned && !c.Unsigned
	}
	switch c.Type {
	case schema.Decimal, schema.Float, schema.Double:
		return false
	case schema.VarChar, schema.Text, schema.VarBinary, schema.Blob, schema.Enum, schema.Set:
		return old.Type == c.Type && sortsAlike(old, c)
	}
	return sameType(old, c)
}
