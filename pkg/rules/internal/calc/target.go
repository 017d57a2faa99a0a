package calc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// Target is a type that a column can be cast to.
type Target struct {
	name             string
	precision, scale int
}

var (
	targetNames = map[string]string{
		"string": "string", "text": "string", "int": "int", "integer": "int", "bigint": "int", "double": "double", "float": "double",
		"boolean": "boolean", "bool": "boolean", "date": "date", "datetime": "datetime", "bytes": "bytes",
	}
	decimalTarget = regexp.MustCompile(`^(?:decimal|numeric) *\( *(\d{1,3}) *(?:, *(\d{1,3}) *)?\)$`)
)

// ParseTarget reads a type's name, in any letter case.
func ParseTarget(written string) (Target, error) {
	lower := strings.ToLower(strings.TrimSpace(written))
	if name, ok := targetNames[lower]; ok {
		return Target{name: name}, nil
	}
	parts := decimalTarget.FindStringSubmatch(lower)
	if parts == nil {
		return Target{}, fmt.Errorf("is %q: choose string, int, double, boolean, date, datetime, bytes or, in quotes, 'decimal(12,2)'", written)
	}
	t := Target{name: "decimal"}
	t.precision, _ = strconv.Atoi(parts[1])
	t.scale, _ = strconv.Atoi(parts[2])
	if t.precision < 1 || t.precision > maxPrecision || t.scale > min(t.precision, maxScale) {
		return Target{}, fmt.Errorf("is %q: a decimal has 1 to %d digits, up to %d of them after the point", written, maxPrecision, maxScale)
	}
	return t, nil
}

func (t Target) String() string {
	if t.name == "decimal" {
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	}
	return t.name
}

func (t Target) typed() Expr {
	switch t.name {
	case "int":
		return bigintType()
	case "double":
		return doubleType()
	case "boolean":
		return booleanType()
	case "date":
		return dateType()
	case "datetime":
		return momentType(schema.DateTime, 6)
	case "decimal":
		return decimalType(t.precision-t.scale, t.scale)
	case "bytes":
		return blobType()
	}
	return textType(anyLength)
}

// Holds reports whether the type has a value of its own for every value of x, as a key needs.
func (t Target) Holds(x *Expr) bool {
	to := t.typed()
	return to.class == text || to.class == binary && x.class == text || holds(&to, x)
}
