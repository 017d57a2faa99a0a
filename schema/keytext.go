package schema

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// KeyText spells a row's key for a message, such as (id)=(7).
func (t *Table) KeyText(row Row) string {
	if t.Keyless() {
		return "(none)"
	}
	var names, values []string
	for _, part := range t.Key {
		column := &t.Columns[part.Column]
		names, values = append(names, column.Name), append(values, column.text(row[part.Column]))
	}
	return "(" + strings.Join(names, ", ") + ")=(" + strings.Join(values, ", ") + ")"
}

func (c *Column) text(v Value) string {
	switch c.Kind() {
	case KindText, KindJSON:
		return fmt.Sprintf("%.200q", v.Bytes)
	case KindBytes, KindBits, KindGeometry, KindVector:
		return fmt.Sprintf("0x%.100x", v.Bytes)
	case KindDecimal:
		return string(AppendDecimalText(nil, v.Bytes, c.Scale))
	case KindFloat32:
		return fmt.Sprint(math.Float32frombits(uint32(v.Int)))
	case KindFloat64:
		return fmt.Sprint(math.Float64frombits(uint64(v.Int)))
	case KindDate:
		return time.UnixMicro(v.Int * Day).UTC().Format(time.DateOnly)
	case KindDateTime, KindTimestamp:
		return time.UnixMicro(v.Int).UTC().Format(time.DateTime + ".999999")
	case KindTime:
		return (time.Duration(v.Int) * time.Microsecond).String()
	default:
		return strconv.FormatInt(v.Int, 10)
	}
}
