package debezium

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/schema"
)

const (
	connectNames       = "org.apache.kafka.connect.data."
	dataNames          = "io.debezium.data."
	timeNames          = "io.debezium.time."
	decimalName        = connectNames + "Decimal"
	precisionParameter = "connect.decimal.precision"
	// nameParameter has a column's own name, where column.propagate.source.type is set.
	nameParameter = "__debezium.source.column.name"

	longLength = 1<<32 - 1 // a schema does not say how long a text or blob may be
)

// converter brings a value that is not NULL from its slot's form into its column's.
type converter func(p *parser, v *schema.Value) (ok bool)

// mapping is a type of Debezium's and what it becomes. A nil converter leaves the value as it is.
type mapping struct {
	column  schema.Column
	convert converter
}

type typeName struct {
	wire wire
	name string
}

var (
	dateColumn     = schema.Column{Type: schema.Date}
	timeColumn     = schema.Column{Type: schema.Time, Scale: 6}
	dateTimeColumn = schema.Column{Type: schema.DateTime, Scale: 6}
	millisColumn   = schema.Column{Type: schema.DateTime, Scale: 3}
)

var mappings = map[typeName]mapping{
	{wireInt16, ""}:   {column: schema.Column{Type: schema.SmallInt}},
	{wireInt32, ""}:   {column: schema.Column{Type: schema.Int}},
	{wireInt64, ""}:   {column: schema.Column{Type: schema.BigInt}},
	{wireFloat32, ""}: {column: schema.Column{Type: schema.Float}},
	{wireFloat64, ""}: {column: schema.Column{Type: schema.Double}},
	{wireBool, ""}:    {column: schema.Column{Type: schema.Bit, Length: 1}},
	{wireString, ""}:  {column: schema.Column{Type: schema.Text, Length: longLength, Charset: "utf8mb4"}},
	{wireBytes, ""}:   {column: schema.Column{Type: schema.Blob, Length: longLength}},
	{wireFloats, ""}:  {column: schema.Column{Type: schema.Vector}},

	{wireString, dataNames + "Json"}: {column: schema.Column{Type: schema.JSON}},
	{wireInt32, timeNames + "Year"}:  {schema.Column{Type: schema.Year}, func(_ *parser, v *schema.Value) bool { return v.Int == int64(int16(v.Int)) }},

	{wireInt32, timeNames + "Date"}:     {column: dateColumn},
	{wireInt32, connectNames + "Date"}:  {column: dateColumn},
	{wireString, timeNames + "IsoDate"}: {dateColumn, fromText("2006-01-02Z", time.Unix(0, 0), schema.Day)},

	{wireInt32, timeNames + "Time"}:      {timeColumn, fromMillis},
	{wireInt32, connectNames + "Time"}:   {timeColumn, fromMillis},
	{wireInt64, timeNames + "MicroTime"}: {column: timeColumn},
	{wireInt64, timeNames + "NanoTime"}:  {timeColumn, fromNanos},
	{wireString, timeNames + "IsoTime"}:  {timeColumn, fromText("15:04:05Z", time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), 1)},

	{wireInt64, timeNames + "Timestamp"}:      {millisColumn, fromMillis},
	{wireInt64, connectNames + "Timestamp"}:   {millisColumn, fromMillis},
	{wireInt64, timeNames + "MicroTimestamp"}: {column: dateTimeColumn},
	{wireInt64, timeNames + "NanoTimestamp"}:  {dateTimeColumn, fromNanos},
	{wireString, timeNames + "IsoTimestamp"}:  {dateTimeColumn, fromInstant},

	{wireString, timeNames + "ZonedTimestamp"}: {schema.Column{Type: schema.Timestamp, Scale: 6}, fromInstant},
}

// mappingOf takes a logical type that it does not know, such as Enum, for its plain type.
func mappingOf(n *node) (mapping, error) {
	if known, ok := mappings[typeName{n.wire, n.name}]; ok {
		return known, nil
	}
	switch wkb := n.find("wkb", wireBytes); {
	case n.wire == wireBytes && n.name == decimalName:
		scale, err := strconv.Atoi(n.parameters["scale"])
		precision, _ := strconv.Atoi(n.parameters[precisionParameter])
		if precision = cmp.Or(precision, schema.MaxDigits); err == nil && scale >= 0 && scale <= precision && precision <= schema.MaxDigits {
			return mapping{schema.Column{Type: schema.Decimal, Length: int64(precision), Scale: scale}, fromDecimal}, nil
		}
	case n.wire == wireBytes && n.name == dataNames+"Bits":
		if length, err := strconv.ParseInt(n.parameters["length"], 10, 64); err == nil && length > 1 && length <= 64 {
			return mapping{schema.Column{Type: schema.Bit, Length: length}, fromBits(length)}, nil
		}
	case wkb != nil && n.name == dataNames+"geometry.Point":
		return mapping{schema.Column{Type: schema.Point}, fromGeometry(wkb, n.find("srid", wireInt32))}, nil
	case wkb != nil:
		return mapping{schema.Column{Type: schema.Geometry}, fromGeometry(wkb, n.find("srid", wireInt32))}, nil
	case strings.HasPrefix(n.name, timeNames):
		return mapping{}, fmt.Errorf("%.100s cannot be read: set the connector's time.precision.mode to adaptive_time_microseconds", n.name)
	case n.wire != wireStruct && n.wire != wireTextMap:
		return mappings[typeName{n.wire, ""}], nil
	}
	return mapping{}, unknownType(fmt.Sprint(n.name, n.parameters))
}

func fromMillis(_ *parser, v *schema.Value) bool {
	fits := v.Int > math.MinInt64/1000 && v.Int < math.MaxInt64/1000
	v.Int *= 1000
	return fits
}

func fromNanos(_ *parser, v *schema.Value) bool {
	v.Int /= 1000
	return true
}

func fromInstant(_ *parser, v *schema.Value) bool {
	var t time.Time
	err := t.UnmarshalText(v.Bytes)
	*v = schema.Value{Int: t.UnixMicro()}
	return err == nil
}

// fromText parses a date or time, and counts from zero to it. unit is in microseconds.
func fromText(layout string, zero time.Time, unit int64) converter {
	return func(_ *parser, v *schema.Value) bool {
		t, err := time.Parse(layout, string(v.Bytes))
		*v = schema.Value{Int: (t.UnixMicro() - zero.UnixMicro()) / unit}
		return err == nil
	}
}

// fromDecimal makes the shortest form, so that equal numbers are equal bytes.
func fromDecimal(_ *parser, v *schema.Value) bool {
	for b := v.Bytes; len(b) > 1 && b[0] == byte(int8(b[1])>>7); b = b[1:] { // the first byte only repeats the sign
		v.Bytes = b[1:]
	}
	return len(v.Bytes) > 0 && len(v.Bytes) <= schema.MaxDecimalBytes
}

// shortNumber keeps from big.Rat a number that would take it long.
var shortNumber = regexp.MustCompile(`^-?[0-9.]{1,100}([eE][-+]?[0-9]{1,2})?$`)

// appendUnscaled appends a JSON number in the form of schema.KindDecimal.
func appendUnscaled(dst, text []byte, scale string) (_ []byte, ok bool) {
	var number, factor big.Rat
	if !shortNumber.Match(text) || len(scale) > 2 {
		return dst, false
	}
	_, isNumber := number.SetString(string(text))
	_, isScale := factor.SetString("1e" + scale)
	if !isNumber || !isScale || !number.Mul(&number, &factor).IsInt() || number.Num().BitLen() >= 8*schema.MaxDecimalBytes {
		return dst, false
	}
	return schema.AppendDecimal(dst, number.Num().Append(nil, 10)), true
}

// fromBits restores the high zero bytes that Debezium may leave out.
func fromBits(length int64) converter {
	return func(p *parser, v *schema.Value) bool {
		var word [8]byte
		given := bytes.TrimRight(v.Bytes, "\x00")
		copy(word[:], given)
		start := len(p.scratch)
		p.scratch = append(p.scratch, word[:(length+7)/8]...)
		v.Bytes = p.scratch[start:]
		return len(given) <= len(word) && binary.LittleEndian.Uint64(word[:])>>length == 0
	}
}

func fromGeometry(wkb, srid *node) converter {
	return func(p *parser, v *schema.Value) bool {
		var system uint32
		if srid != nil {
			system = uint32(p.slots[srid.slot].Int)
		}
		if shape := p.slots[wkb.slot].Bytes; len(shape) > 0 {
			start := len(p.scratch)
			p.scratch = append(binary.LittleEndian.AppendUint32(p.scratch, system), shape...)
			v.Bytes = p.scratch[start:]
		}
		return true
	}
}
