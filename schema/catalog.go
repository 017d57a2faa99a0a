package schema

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// CatalogText returns SQL for a name as information_schema stores it. Hexadecimal keeps any name plain text.
func CatalogText(name string) string { return fmt.Sprintf("_utf8mb3 x'%x'", name) }

// Where returns the clause that selects the table in most views of information_schema.
func (n Name) Where() string {
	return " WHERE table_schema = " + CatalogText(n.DB) + " AND table_name = " + CatalogText(n.Table)
}

// CatalogNumber reads a count from the catalog, where NULL means 0.
func CatalogNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// CatalogFields are the fields of information_schema.columns that ParseColumn reads.
const CatalogFields = `column_name, data_type, column_type, is_nullable, character_set_name, collation_name,
	character_maximum_length, character_octet_length, numeric_precision, numeric_scale, datetime_precision, generation_expression`

var typeAliases = map[string]Type{
	"tinytext": Text, "mediumtext": Text, "longtext": Text,
	"tinyblob": Blob, "mediumblob": Blob, "longblob": Blob,
	"linestring": Geometry, "polygon": Geometry, "multipoint": Geometry, "multilinestring": Geometry,
	"multipolygon": Geometry, "geomcollection": Geometry, "geometrycollection": Geometry,
}

var addressLengths = map[Type]int64{"uuid": UUIDLength, "inet4": INET4Length, "inet6": INET6Length}

// ParseColumn reads CatalogFields, in which NULL is empty. A type that is not known keeps the catalog's name.
// The catalog prints a label's characters outside utf8mb3 as question marks.
func ParseColumn(fields []string) (c Column, known bool) {
	dataType, definition := fields[1], fields[2]
	characters, octets := CatalogNumber(fields[6]), CatalogNumber(fields[7])
	precision, scale, fraction := CatalogNumber(fields[8]), CatalogNumber(fields[9]), CatalogNumber(fields[10])
	c = Column{
		Name: fields[0], Type: cmp.Or(typeAliases[dataType], Type(dataType)), Nullable: fields[3] == "YES",
		Charset: fields[4], Collation: fields[5], Generated: fields[11] != "",
	}
	if length, isAddress := addressLengths[c.Type]; isAddress {
		c.Type, c.Length, c.Charset = Char, length, "binary"
		c.Collation = Quote("binary") // COLLATE does not take this name bare
		return c, true
	}
	switch c.Type {
	case TinyInt, SmallInt, MediumInt, Int, BigInt:
		c.Unsigned = strings.Contains(definition, "unsigned")
	case Decimal, Bit:
		c.Length, c.Scale = precision, int(scale)
	case Time, DateTime, Timestamp:
		c.Scale = int(fraction)
	case Char, VarChar, Binary, VarBinary:
		c.Length = characters
	case Text, Blob:
		c.Length = octets
	case Enum, Set:
		c.Charset, c.Labels = cmp.Or(c.Charset, "binary"), parseLabels(definition)
	}
	_, known = kinds[c.Type]
	return c, known
}

var (
	label        = regexp.MustCompile(`(?s)(x?)'((?:[^'\\]|''|\\.)*)'`)
	labelEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")
)

// parseLabels reads the members of enum('a','b') or set('a','b').
func parseLabels(definition string) []string {
	var labels []string
	for _, match := range label.FindAllStringSubmatch(definition, -1) {
		text := labelEscapes.Replace(match[2])
		if raw, err := hex.DecodeString(match[2]); match[1] == "x" && err == nil {
			text = string(raw)
		}
		labels = append(labels, strings.ToValidUTF8(text, "\uFFFD"))
	}
	return labels
}
