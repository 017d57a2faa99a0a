package mysql

import (
	"cmp"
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
	synonyms  = strings.NewReplacer("character varying", "varchar", "character", "char", "numeric", "decimal", "integer", "int",
		"boolean", "tinyint(1)", "bool", "tinyint(1)", "double precision", "double", "real", "double", ", ", ",")
)

func parseType(text string) sqlType {
	parts := typeParts.FindStringSubmatch(text)
	return sqlType{text, parts[1], number(parts[2]), number(parts[3])}
}

func (t sqlType) is(bases ...string) bool { return slices.Contains(bases, t.base) }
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

// column is a source column as the target has it.
type column struct {
	index              int // in the source's row
	name               string
	source             *schema.Column
	kind               schema.Kind
	role               target.Role
	typ                sqlType
	charset, collation string
	key, required      bool
	// converted is set if typ is not the usual one.
	converted bool
}

const (
	// standInRoom is added to a key in a character set that Unicode cannot hold one-to-one.
	standInRoom = 64
	// indexBytes and indexParts are InnoDB's limits.
	indexBytes = 3072
	indexParts = 16
	charBytes  = 4
)

func columnOf(of target.Column) column {
	s := of.Source
	c := column{index: of.Index, name: of.Name, source: s, kind: s.Kind(), role: of.Role, key: of.Key}
	c.required = of.Required && (c.kind != schema.KindGeometry || c.key) // see appendLiteral
	c.charset, c.collation = s.Charset, strings.Replace(s.Collation, "utf8_", "utf8mb3_", 1)
	if c.charset == "utf8" {
		c.charset = "utf8mb3"
	}
	usual := c.usualType()
	c.typ = parseType(cmp.Or(synonyms.Replace(of.Type), usual))
	c.converted = c.typ.text != usual
	switch {
	case !c.typ.textual() && !c.typ.labelled():
		c.charset, c.collation = "", ""
	case c.typ.textual() && c.key || c.charset == "binary":
		c.charset, c.collation = "utf8mb4", exact
	case c.charset == "":
		c.charset = "utf8mb4"
	}
	return c
}

func columnsOf(all []target.Column) (columns []column) {
	for _, c := range all {
		columns = append(columns, columnOf(c))
	}
	return columns
}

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

// keyText keeps what no index holds whole out of the row, whose size is limited too.
func keyText(characters int64) string {
	if characters*charBytes > indexBytes {
		return "longtext"
	}
	return fmt.Sprintf("varchar(%d)", characters)
}

// capacity rounds up, since a source counts a TEXT's bytes in whole characters.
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
		labels[i], folded[strings.ToLower(label)] = text(label), true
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

// stored spells everything about the column's type.
func (c *column) stored() string { return c.typ.text + " " + c.charset + " " + c.collation }

// dialect is what a server has of the types that a source can have.
type dialect struct {
	vectors    bool
	collations map[string]bool
}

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
