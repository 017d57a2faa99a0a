package integration

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// generator makes MySQL column types, and SQL expressions for their values that lean towards the edges.
type generator struct {
	*rand.Rand
}

type randomColumn struct {
	sqlType string
	value   func() string
}

func pick[T any](g generator, choices ...T) T {
	return choices[g.IntN(len(choices))]
}

func list(count int, element func(i int) string) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = element(i)
	}
	return strings.Join(elements, ", ")
}

// bits returns a number of the given width.
func (g generator) bits(width int) uint64 {
	all := uint64(math.MaxUint64) >> (64 - width)
	return pick(g, 0, 1, all, all>>1, all>>1+1, g.Uint64()&all, g.Uint64()&all, g.Uint64()&all>>g.IntN(width))
}

func (g generator) digits(count int) string {
	alphabet := pick(g, "0", "9", "0000000001", "0123456789", "0123456789")
	digits := make([]byte, count)
	for i := range digits {
		digits[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(digits)
}

func (g generator) decimal(precision, scale int) string {
	whole := pick(g, precision-scale, g.IntN(precision-scale+1))
	return pick(g, "", "-") + "0" + g.digits(whole) + strings.TrimSuffix("."+g.digits(scale), ".")
}

func (g generator) double() string {
	f := pick(g, math.Float64frombits(g.Uint64()), g.NormFloat64(), float64(g.IntN(1000))*math.Pow10(g.IntN(50)-25),
		pick(g, 0, math.Copysign(0, -1), math.MaxFloat64, math.SmallestNonzeroFloat64, 1e15, 1<<63))
	return finite(f)
}

func (g generator) float() string {
	f := pick(g, math.Float32frombits(g.Uint32()), g.Float32(), pick[float32](g, 0, math.MaxFloat32, math.SmallestNonzeroFloat32))
	return finite(float64(f))
}

// finite prints a DOUBLE literal. MySQL has no infinity and no NaN.
func finite(f float64) string {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		f = 1
	}
	return strconv.FormatFloat(f, 'e', -1, 64)
}

func (g generator) numberColumns() []randomColumn {
	columns := []randomColumn{{"FLOAT", g.float}, {"DOUBLE", g.double}, {"FLOAT(9,3)", g.float}, {"DOUBLE(20,5)", g.double}}
	for i, width := range []int{8, 16, 24, 32, 64} {
		name := []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"}[i]
		columns = append(columns,
			randomColumn{name, func() string { return fmt.Sprint(int64(g.bits(width)<<(64-width)) >> (64 - width)) }},
			randomColumn{name + " UNSIGNED", func() string { return fmt.Sprint(g.bits(width)) }})
	}
	for precision := 1; precision <= 65; precision++ {
		most := min(precision, 30)
		scale := pick(g, 0, most, g.IntN(most+1), g.IntN(most+1))
		columns = append(columns, randomColumn{
			fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), func() string { return g.decimal(precision, scale) },
		})
	}
	for width := 1; width <= 64; width++ {
		columns = append(columns, randomColumn{fmt.Sprintf("BIT(%d)", width), func() string { return fmt.Sprintf("b'%b'", g.bits(width)) }})
	}
	return columns
}

// date includes zero and impossible dates.
func (g generator) date() string {
	return fmt.Sprintf("%04d-%02d-%02d", pick(g, 0, 1, 1582, 1969, 1970, 9999, g.IntN(10000), g.IntN(10000)), g.IntN(13), g.IntN(32))
}

func (g generator) clock(hours, precision int) string {
	return fmt.Sprintf("%02d:%02d:%02d.%s0", pick(g, 0, hours-1, g.IntN(hours)), pick(g, 0, g.IntN(60)), pick(g, 0, g.IntN(60)), g.digits(precision))
}

func (g generator) temporalColumns() []randomColumn {
	columns := []randomColumn{
		{"YEAR", func() string { return fmt.Sprint(pick(g, 0, 1901, 2155, 1901+g.IntN(255))) }},
		{"DATE", func() string { return "'" + g.date() + "'" }},
	}
	for precision := range 7 {
		suffix := fmt.Sprintf("(%d)", precision)
		columns = append(columns,
			randomColumn{"TIME" + suffix, func() string { return "'" + pick(g, "", "-") + g.clock(839, precision) + "'" }},
			randomColumn{"DATETIME" + suffix, func() string { return "'" + g.date() + " " + g.clock(24, precision) + "'" }},
			randomColumn{"TIMESTAMP" + suffix, func() string {
				instant := fmt.Sprintf("FROM_UNIXTIME(%d.%s0)", max(1, g.bits(31)), g.digits(precision))
				return pick(g, "0", instant, instant, instant, instant)
			}})
	}
	return columns
}

// text mixes scripts with the characters that JSON, COPY or SQL escape.
func (g generator) text(most int) string {
	runes := make([]rune, pick(g, 0, most, g.IntN(most+1), g.IntN(most+1)))
	for i := range runes {
		span := pick(g, [2]rune{0, 0x80}, [2]rune{0x20, 0x7F}, [2]rune{0x80, 0x700}, [2]rune{0x2000, 0x2130},
			[2]rune{0x3040, 0xA000}, [2]rune{0xFF00, 0x10000}, [2]rune{0x10000, 0x110000})
		special := pick(g, 0, ' ', '"', '\\', '\n', 0xFFFD, 0xFDD0, 0xFEFF)
		ordinary := span[0] + g.Int32N(span[1]-span[0])
		runes[i] = pick(g, special, ordinary, ordinary, ordinary)
	}
	return fmt.Sprintf("_utf8mb4 x'%x'", string(runes))
}

func (g generator) bytes(most int) string {
	value := make([]byte, pick(g, 0, most, g.IntN(most+1), g.IntN(most+1)))
	for i := range value {
		value[i] = pick(g, 0, ' ', byte(g.Uint32()), byte(g.Uint32()))
	}
	return fmt.Sprintf("x'%x'", value)
}

// textColumns gives each character set a fixed and a variable column. MySQL stores '?' for a character that the set
// lacks, and cuts bytes off where they stop being valid.
func (g generator) textColumns(charsets []string) []randomColumn {
	var columns []randomColumn
	for _, charset := range charsets {
		value := func() string { return g.text(12) }
		if !strings.HasPrefix(charset, "utf") && charset != "ucs2" {
			value = func() string { return pick(g, g.text(12), g.bytes(12)) }
		}
		variable := pick(g, "VARCHAR(12)", "VARCHAR(300)", "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT")
		columns = append(columns,
			randomColumn{"CHAR(12) CHARACTER SET " + charset, value},
			randomColumn{variable + " CHARACTER SET " + charset, value})
	}
	return columns
}

// json returns an expression of type JSON. The opaque scalars keep their SQL type inside MySQL's binary form.
func (g generator) json(depth int) string {
	switch kind := g.IntN(4); {
	case depth > 0 && kind == 0:
		return "JSON_ARRAY(" + list(g.IntN(6), func(int) string { return g.json(depth - 1) }) + ")"
	case depth > 0 && kind == 1:
		// The prefix keeps two names apart that would be one once NUL is replaced.
		member := func(i int) string { return fmt.Sprintf("CONCAT('%d', %s), %s", i, g.text(4), g.json(depth-1)) }
		return "JSON_OBJECT(" + list(g.IntN(6), member) + ")"
	}
	scalar := pick(g, g.double(), g.double(), g.double(), g.text(20), g.decimal(30, g.IntN(12)),
		fmt.Sprint(g.bits(pick(g, 16, 32, 64))), fmt.Sprint(-int64(g.bits(pick(g, 16, 32, 63)))),
		pick(g, "TRUE", "FALSE", "NULL"), g.bytes(70),
		pick(g, "DATE '2020-02-29'", "TIMESTAMP '1999-12-31 "+g.clock(24, 5)+"'", "TIME '-"+g.clock(838, 5)+"'"))
	return "JSON_EXTRACT(JSON_ARRAY(" + scalar + "), '$[0]')"
}

func (g generator) shape(kind string) string {
	point := func(int) string { return fmt.Sprintf("%g %g", g.Float64()*180-90, g.Float64()*180-90) }
	start := point(0)
	line, ring := "("+list(2+g.IntN(3), point)+")", "(("+start+", "+list(2, point)+", "+start+"))"
	body := map[string]string{
		"POINT": "(" + start + ")", "LINESTRING": line, "POLYGON": ring, "MULTIPOINT": line,
		"MULTILINESTRING": "(" + line + ")", "MULTIPOLYGON": "(" + ring + ")", "GEOMETRYCOLLECTION": "(POLYGON" + ring + ")",
	}[kind]
	return fmt.Sprintf("ST_GeomFromText('%s%s', %d)", kind, body, pick(g, 0, 3857, 4326))
}

func (g generator) otherColumns() []randomColumn {
	label := func(i int) string { return fmt.Sprintf("'é%d'", i) }
	columns := []randomColumn{
		{"JSON", func() string { return g.json(0) }},
		{"JSON", func() string { return g.json(3) }},
		// Past 64 KB, MySQL's binary JSON has wider offsets and inlines more types.
		{"JSON", func() string {
			return fmt.Sprintf("JSON_OBJECT('pad', REPEAT('x', %d), 'n', 70000, 'v', %s)", 70000*(g.IntN(20)/19), g.json(2))
		}},
		// Past 255 bytes, a CHAR has a two-byte length in the binlog.
		{"CHAR(255)", func() string { return g.text(255) }},
	}
	for _, members := range []int{1, 255, 256} {
		columns = append(columns, randomColumn{"ENUM(" + list(members, label) + ")", func() string { return fmt.Sprint(pick(g, 0, members, g.IntN(members))) }})
	}
	for _, members := range []int{1, 8, 9, 17, 25, 33, 64} {
		columns = append(columns, randomColumn{"SET(" + list(members, label) + ")", func() string { return fmt.Sprint(g.bits(members)) }})
	}
	for _, kind := range []string{"BINARY(0)", "BINARY(1)", "BINARY(255)", "VARBINARY(255)", "VARBINARY(256)", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"} {
		columns = append(columns, randomColumn{kind, func() string { return g.bytes(300) }})
	}
	shapes := []string{"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"}
	for _, kind := range shapes {
		columns = append(columns, randomColumn{kind, func() string { return g.shape(kind) }})
	}
	return append(columns, randomColumn{"GEOMETRY", func() string { return g.shape(pick(g, shapes...)) }})
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}
