package calc

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
)

// operation is an operator or a function.
type operation struct {
	least, most int // operands
	usage       string
	build       func(args []*Expr) (*Expr, error)
}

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
	"&&": {2, 2, logical, connective(0)},
	"||": {2, 2, logical, connective(1)},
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
}

func functionNames() string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(operations)), func(name string) bool {
		return name[0] < 'a' || name[0] > 'z' || slices.Contains([]string{"in", "matches", "contains", "startswith", "endswith"}, name)
	}), ", ")
}
