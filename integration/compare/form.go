package compare

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// form brings the values of one MySQL type, and those of its PostgreSQL type, to the same bytes.
type form struct {
	// sourceSQL and targetSQL are formats that take the quoted column.
	sourceSQL, targetSQL string
	// fromSource and fromTarget finish what SQL cannot, where they are set. They never get NULL. fromSource may
	// overwrite its argument, and returns nil for a value that the target must hold as NULL.
	fromSource func(value []byte, key bool) ([]byte, error)
	fromTarget func(value []byte) ([]byte, error)
	// show prints a form that is not text.
	show func(value []byte) string
}

// asUTF8 has MySQL do the conversion, and keeps the connection's character set from doing another.
const asUTF8 = "CAST(CONVERT(%s USING utf8mb4) AS BINARY)"

func formOf(dataType string, precision int64) (form, error) {
	switch dataType {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return form{sourceSQL: "%s", targetSQL: "%s::text"}, nil
	case "decimal", "year":
		// The sum drops the padding of ZEROFILL.
		return form{sourceSQL: "%s + 0", targetSQL: "%s::text"}, nil
	case "float", "double":
		return form{sourceSQL: "%s", targetSQL: "%s::float8", show: showFloat}, nil
	case "bit":
		if precision == 1 {
			return form{sourceSQL: "%s + 0", targetSQL: "%s::int::text"}, nil
		}
		return form{sourceSQL: fmt.Sprintf("LPAD(BIN(%%s + 0), %d, '0')", precision), targetSQL: "%s::text"}, nil
	case "date", "datetime":
		return form{sourceSQL: "CAST(%s AS BINARY)", targetSQL: "%s::timestamp", fromSource: datetime, show: showInstant}, nil
	case "timestamp":
		return form{
			sourceSQL: "CAST(UNIX_TIMESTAMP(%s) * 1000000 AS SIGNED)", targetSQL: "%s::timestamptz",
			fromSource: timestamp, show: showInstant,
		}, nil
	case "time":
		return form{
			sourceSQL: "CAST(%s AS BINARY)", targetSQL: "(extract(epoch FROM %s) * 1000000)::int8",
			fromSource: duration, show: showDuration,
		}, nil
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		return form{sourceSQL: asUTF8, targetSQL: "%s::text", fromSource: text}, nil
	case "json":
		return form{
			sourceSQL: asUTF8, targetSQL: "%s::text", fromTarget: canonicalJSON,
			fromSource: func(value []byte, _ bool) ([]byte, error) { return canonicalJSON(value) },
		}, nil
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection":
		return form{sourceSQL: "%s", targetSQL: "%s::bytea"}, nil
	case "vector":
		return form{
			sourceSQL: "CAST(%s AS BINARY)", fromSource: swapFloats,
			targetSQL: "(SELECT string_agg(float4send(f), '' ORDER BY n) FROM unnest(%s) WITH ORDINALITY AS u (f, n))",
		}, nil
	default:
		return form{}, fmt.Errorf("no comparison for type %s", dataType)
	}
}

// swapFloats turns MySQL's little-endian floats into PostgreSQL's big-endian ones.
func swapFloats(value []byte, _ bool) ([]byte, error) {
	for float := range slices.Chunk(value, 4) {
		slices.Reverse(float)
	}
	return value, nil
}

func appendFloat(buf []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(buf, math.Float64bits(f))
}

func showFloat(value []byte) string {
	return strconv.FormatFloat(math.Float64frombits(binary.BigEndian.Uint64(value)), 'g', -1, 64)
}

// keyEscapes keeps two keys apart that differ only in NUL against U+FFFD.
var keyEscapes = strings.NewReplacer("\x00", "\uFFFD\uFDD0", "\uFDD0", "\uFDD0\uFDD0")

func text(value []byte, key bool) ([]byte, error) {
	hasNUL := bytes.IndexByte(value, 0) >= 0
	switch {
	case key && (hasNUL || bytes.Contains(value, []byte("\uFDD0"))):
		return []byte(keyEscapes.Replace(string(value))), nil
	case hasNUL:
		return bytes.ReplaceAll(value, []byte{0}, []byte("\uFFFD")), nil
	default:
		return value, nil
	}
}
