package calc

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

// operation is an operator or a function.
type operation struct {
	least, most int    // operands
	usage       string // how to write it, for errors
	build       builder
}

// builder compiles an operation. The number of its operands has been checked, and their types have not.
type builder func(args []*Expr) (*Expr, error)

// errOperands is a builder's answer to operands of the wrong types.
var errOperands = errors.New("wrong operands")

const (
	compared = "two numbers, two texts or two dates around a comparison; int(x) and string(x) convert"
	logical  = "conditions around &&, || and !; put a comparison after ! or not in brackets"
)

var operations = map[string]operation{
	"==": {2, 2, compared, equality(true)},
	"!=": {2, 2, compared, equality(false)},
	"<":  {2, 2, compared, ordering(-1, -1)},
	"<=": {2, 2, compared, ordering(-1, 0)},
	">":  {2, 2, compared, ordering(1, 1)},
	">=": {2, 2, compared, ordering(0, 1)},
	"in": {2, 2, "x in [a, b], all of one kind", in},
	"&&": {2, 2, logical, connective(false)},
	"||": {2, 2, logical, connective(true)},
	"!":  {1, 1, logical, not},
	"??": {2, 2, "x ?? fallback, both of one kind", coalesce},
	opIf: {3, 3, "condition ? a : b, with a and b of one kind", choose},

	"+":      {2, 2, `number + number, text + text or date + duration("24h"); string(x) converts`, add},
	"-":      {2, 2, `number - number, date - date or date - duration("24h")`, subtract},
	"*":      {2, 2, "number * number", multiply},
	"/":      {2, 2, "number / number", divide},
	"%":      {2, 2, "a % b with integers or decimals", remainder},
	opNegate: {1, 1, "-number", negate},
	"divide": {3, 3, "divide(a, b, digits) with integers or decimals, and digits from 0 to 30", divide},
	"abs":    {1, 1, "abs(number)", abs},
	"round":  {1, 2, "round(number) or round(number, digits), with digits from 0 to 30", rounding(nearest)},
	"floor":  {1, 1, "floor(number)", rounding(down)},
	"ceil":   {1, 1, "ceil(number)", rounding(up)},
	"min":    {2, math.MaxInt, "min(a, b, …), all of one kind", extreme(-1)},
	"max":    {2, math.MaxInt, "max(a, b, …), all of one kind", extreme(1)},

	"int":    {1, 1, "int(x) of a number, a boolean, bits or text", toInt},
	"float":  {1, 1, "float(x) of a number or text", toFloat},
	"string": {1, 1, "string(x)", func(args []*Expr) (*Expr, error) { return spell(args[0]), nil }},

	"contains":   {2, 2, "text contains text", textTest(bytes.Contains)},
	"startswith": {2, 2, "text startsWith text", textTest(bytes.HasPrefix)},
	"endswith":   {2, 2, "text endsWith text", textTest(bytes.HasSuffix)},
	"matches":    {2, 2, `text matches "pattern"`, onTexts(matches)},
	opSlice:      {3, 3, "text[from:to]", slice},
	"split":      {3, 3, "split(text, separator)[n]", piece},
	"len":        {1, 1, "len(x) of text or binary data", length},
	"lower":      {1, 1, "lower(text)", recase(unicode.LowerCase)},
	"upper":      {1, 1, "upper(text)", recase(unicode.UpperCase)},
	"trim":       {1, 2, "trim(text) or trim(text, characters)", onTexts(trim)},
	"trimprefix": {2, 2, "trimPrefix(text, prefix)", cutting(bytes.TrimPrefix)},
	"trimsuffix": {2, 2, "trimSuffix(text, suffix)", cutting(bytes.TrimSuffix)},
	"indexof":    {2, 2, "indexOf(text, part)", onTexts(indexOf)},
	"replace":    {3, 3, "replace(text, old, new)", onTexts(replace)},

	"date":     {1, 1, "date(x) of a datetime, text or seconds since 1970", toDate},
	"datetime": {1, 1, "datetime(x) of a date, text or seconds since 1970", toDateTime},
	"duration": {1, 1, `duration("1h30m")`, onTexts(toDuration)},
	"seconds":  {1, 1, "seconds(x) of a date or a time", seconds},
	"year":     {1, 1, "year(date)", part(time.Time.Year)},
	"month":    {1, 1, "month(date)", part(func(t time.Time) int { return int(t.Month()) })},
	"day":      {1, 1, "day(date)", part(time.Time.Day)},
	"hour":     {1, 1, "hour(datetime)", part(time.Time.Hour)},
	"minute":   {1, 1, "minute(datetime)", part(time.Time.Minute)},
	"second":   {1, 1, "second(datetime)", part(time.Time.Second)},
}

// functionNames lists the operations that are written as a call.
func functionNames() string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(operations)), func(name string) bool {
		return name[0] < 'a' || name[0] > 'z' || slices.Contains([]string{"in", "matches", "contains", "startswith", "endswith"}, name)
	}), ", ")
}
