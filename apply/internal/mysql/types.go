package mysql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/schema"
)

// exact tells any two strings apart, even by trailing spaces. A key needs that whatever the source's collation:
// the delete of 'a' and the insert of 'A' that one update makes can arrive in either order.
const exact = "utf8mb4_0900_bin"

// sqlType is a type without its character set, in the words of SHOW COLUMNS.
type sqlType struct {
	text, base string
	// size and scale are the numbers in its brackets.
	size, scale int
}

var (
	typeParts = regexp.MustCompile(`^([a-z]*)(?:\((\d+)(?:, ?(\d+))?\))?`)
	// synonyms turns the names that an override may use into those that the server prints.
	synonyms = strings.NewReplacer("character varying", "varchar", "character", "char", "numeric", "decimal", "integer", "int",
		"boolean", "tinyint(1)", "bool", "tinyint(1)", "double precision", "double", "real", "double", ", ", ",")
)

func parseType(text string) sqlType {
	parts := typeParts.FindStringSubmatch(text)
	return sqlType{text, parts[1], number(parts[2]), number(parts[3])}
}

func (t sqlType) is(bases ...string) bool { return slices.Contains(bases, t.base) }

// The families of types. long is TEXT and BLOB, labelled is ENUM and SET, and opaque is what has a format of its own.

func (t sqlType) whole() bool {
	return strings.HasSuffix(t.base, "int") && !strings.HasSuffix(t.base, "point")
}
func (t sqlType) long() bool {
	return strings.HasSuffix(t.base, "text") || strings.HasSuffix(t.base, "blob")
}
func (t sqlType) textual() bool { return t.is("char", "varchar") || strings.HasSuffix(t.base, "text") }
func (t sqlType) binary() bool {
	return t.is("binary", "varbinary") || strings.HasSuffix(t.base, "blob")
}
func (t sqlType) labelled() bool { return t.is("enum", "set") }
func (t sqlType) opaque() bool   { return t.is("json", "point", "geometry", "vector") }

// standInRoom is added to a key in a character set that Unicode cannot hold one-to-one.
const standInRoom = 64

// usualType is the source's type, but for the exceptions in docs/mysql-target.md.
func (c *column) usualType() string {
	s := c.source
	switch name := string(s.Type); {
	case c.role == target.Deleted:
		return "tinyint(1)"
	case s.Unsigned:
		return name + " unsigned"
	case s.Type == schema.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", s.Length, s.Scale)
	case s.Scale > 0:
		return fmt.Sprintf("%s(%d)", name, s.Scale)
	case s.Type == schema.Enum || s.Type == schema.Set:
		return c.labelledType()
	case c.key && s.Type == schema.Text:
		return "longtext"
	case c.key && c.kind == schema.KindText && (strings.HasPrefix(c.charset, "utf8") || c.charset == "latin1" || c.charset == "binary"):
		return keyText(s.Length)
	case c.key && c.kind == schema.KindText:
		return keyText(s.Length + standInRoom)
	case s.Type == schema.Text || s.Type == schema.Blob:
		return capacity(s.Length) + name
	case s.Type == schema.Bit || c.kind == schema.KindText || c.kind == schema.KindBytes:
		return fmt.Sprintf("%s(%d)", name, s.Length)
	default:
		return name
	}
}

// keyText returns the type for text in a key. What no index can hold whole is a LONGTEXT, which does not count against the size of a row.
func keyText(characters int64) string {
	if characters*charBytes > indexBytes {
		return "longtext"
	}
	return fmt.Sprintf("varchar(%d)", characters)
}

// capacity returns the prefix of the smallest TEXT or BLOB for so many bytes. It rounds up, since a source counts them in whole characters.
func capacity(bytes int64) string {
	switch {
	case bytes <= math.MaxUint8:
		return "tiny"
	case bytes <= math.MaxUint16:
		return ""
	case bytes < 1<<24:
		return "medium"
	}
	return "long"
}

// labelledType is an ENUM or SET, or text where a value's labels would not tell which members it has.
func (c *column) labelledType() string {
	s := c.source
	labels, folded, length := make([]string, len(s.Labels)), map[string]bool{}, 0
	for i, label := range s.Labels {
		labels[i], folded[strings.ToLower(label)] = stringLiteral(label), true
		if s.Type == schema.Set {
			length += len(label) + 2
		}
		length = max(length, len(label)+1)
	}
	sensitive := strings.HasSuffix(s.Collation, "_bin") || strings.HasSuffix(s.Collation, "_cs")
	distinct := len(folded) == len(labels) || sensitive && len(slices.Compact(slices.Sorted(slices.Values(s.Labels)))) == len(labels)
	switch {
	case len(labels) > 0 && distinct && s.Charset != "binary" && (!folded[""] || !c.key && s.Type == schema.Enum):
		return string(s.Type) + "(" + strings.Join(labels, ",") + ")"
	case c.key:
		return keyText(int64(length))
	}
	return "mediumtext"
}

// dialect is what a server has of the types that a source can have.
type dialect struct {
	vectors    bool
	collations map[string]bool
}

// definition spells a column for CREATE or ALTER TABLE, with the nearest type and collation that the server has.
func (d dialect) definition(c *column) string {
	typ := c.typ.text
	switch {
	case typ == "vector" && d.vectors:
		typ = "vector(16383)"
	case typ == "vector":
		typ = "blob"
	case d.collations[c.collation]:
		typ += " COLLATE " + c.collation
	case c.typ.labelled():
		typ += " COLLATE " + quote(c.charset+"_bin")
	case c.charset != "":
		typ += " CHARACTER SET " + quote(c.charset)
	}
	if c.required {
		return quote(c.name) + " " + typ + " NOT NULL"
	}
	return quote(c.name) + " " + typ + " NULL"
}

// holds reports whether a column that the user made keeps every value unchanged, or refuses it outright.
func (c *column) holds(actual sqlType) bool {
	switch t := c.typ; {
	case t.text == actual.text:
		return true
	case t.whole() || t.is("decimal", "year") || c.kind == schema.KindBool:
		return actual.whole() && t.scale == 0 || actual.is("decimal") && actual.scale >= t.scale || c.kind == schema.KindBool && actual.is("bit")
	case t.is("bit", "time", "datetime", "timestamp"):
		return actual.base == t.base && actual.size >= t.size
	case c.kind == schema.KindText:
		return actual.textual() && (!actual.is("char") || c.source.Type == schema.Char) || actual.labelled() && actual.base == t.base
	case c.kind == schema.KindBytes || c.kind == schema.KindVector:
		return actual.binary() && !actual.is("binary") || actual.base == t.base && t.opaque()
	}
	return c.kind == schema.KindGeometry && actual.is("geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection")
}

// convertsTo reports whether a column that the user made does the same once the values are converted.
func (c *column) convertsTo(actual sqlType) bool {
	switch {
	case c.kind == schema.KindText:
		return actual.binary() && !actual.is("binary") || !c.key && actual.is("json")
	case c.key || c.kind == schema.KindBytes || c.kind == schema.KindGeometry || c.kind == schema.KindVector:
		return false
	case c.typ.is("date", "datetime", "timestamp") && actual.is("datetime", "timestamp"):
		return actual.size >= c.typ.size
	}
	return actual.textual() || c.kind == schema.KindFloat32 && actual.text == "double"
}
