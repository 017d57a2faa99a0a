package calc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/schema"
)

// Condition compiles a filter.
func (s *Syntax) Condition(table *schema.Table) (*Expr, error) {
	x, err := s.compile(table)
	if err == nil && x.class != boolean {
		return nil, fmt.Errorf("the result is %s, and must be true or false: compare it, as in active != 0", x.class)
	}
	return x, err
}

// Value compiles a column's new value. It takes the type of the table's column
// at the index replaced, unless that is -1 or the type cannot hold every result.
func (s *Syntax) Value(table *schema.Table, replaced int) (*Expr, error) {
	x, err := s.compile(table)
	if err != nil {
		return nil, err
	}
	if x.class == duration && !x.copies {
		x = withinTime(x)
	}
	if replaced >= 0 {
		if kept := fit(x, table.Columns[replaced]); kept != nil {
			return kept, nil
		}
	}
	if x.class == nothing {
		return nil, errors.New("nil alone gives a new column no type: write string(nil), or another expression")
	}
	return x, nil
}

// fit returns x as a value of the column, or nil if it may not be one.
func fit(x *Expr, column schema.Column) *Expr {
	column.Labels = nil // they are values of a column that is now hidden
	to := typed(column)
	switch {
	case column.Type == schema.Enum, column.Type == schema.Set:
		if x.class == nothing {
			return fixed(textType(anyLength), null)
		}
	case x.class == nothing:
		return fixed(to, null)
	case x.class == text && column.Kind() == schema.KindText && x.chars <= to.chars:
		// The column's character set may lack a character of the result, and CHAR would trim it.
		wide := textType(anyLength)
		if column.Type != schema.Text {
			wide.Type.Type, wide.Type.Length = schema.VarChar, max(column.Length, 1)
		}
		wide.chars = to.chars
		return relabel(wide, x)
	case x.class != text && holds(&to, x):
		return convert(x, to)
	}
	return nil
}

func (s *Syntax) compile(table *schema.Table) (*Expr, error) {
	x, err := s.leaf(table)
	if err != nil {
		return nil, s.errorf("%w", err)
	} else if x != nil {
		return x, nil
	}
	operands := s.args
	if s.op == "in" {
		operands = append([]*Syntax{s.args[0]}, s.args[1].args...)
	}
	args := make([]*Expr, len(operands))
	for i, operand := range operands {
		if args[i], err = operand.compile(table); err != nil {
			return nil, err
		}
	}
	op := operations[s.op]
	if x, err = op.build(args); errors.Is(err, errOperands) {
		got := make([]string, len(args))
		for i, arg := range args {
			got[i] = string(arg.class)
		}
		return nil, s.errorf("cannot work on %s: write %s", strings.Join(got[:min(len(got), 4)], " and "), op.usage)
	} else if err == nil {
		x, err = fold(x)
	}
	if err != nil {
		return nil, s.errorf("%w", err)
	}
	return x, nil
}

// leaf compiles a column or a literal. It returns nil for anything else.
func (s *Syntax) leaf(table *schema.Table) (*Expr, error) {
	switch s.op {
	case opColumn:
		i, err := Find(table, s.text)
		if err != nil {
			return nil, err
		}
		return Read(table, i, false), nil
	case opNil:
		return fixed(Expr{class: nothing}, null), nil
	case opBool:
		return fixed(booleanType(), truth(s.text == "true")), nil
	case opText:
		if !utf8.ValidString(s.text) {
			return nil, errors.New(`the text is not UTF-8: write binary data as b"\xff"`)
		}
		return fixed(textType(int64(utf8.RuneCountInString(s.text))), schema.Value{Bytes: []byte(s.text)}), nil
	case opBytes:
		return fixed(typed(schema.Column{Type: schema.VarBinary, Length: int64(max(len(s.text), 1))}), schema.Value{Bytes: []byte(s.text)}), nil
	case opNumber:
		return number(s.text)
	case opList:
		return nil, errors.New("a list can only follow `in`")
	}
	return nil, nil
}

// number compiles a literal. As in MySQL, only one with an exponent is a float.
func number(literal string) (*Expr, error) {
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return fixedInteger(n), nil
	}
	if strings.Contains(literal, "e") {
		f, err := strconv.ParseFloat(literal, 64)
		return fixed(doubleType(), floatValue(f)), err
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(literal, "0"), ".")
	if len(fraction) > maxScale || len(whole)+len(fraction) > maxPrecision {
		return nil, fmt.Errorf("a number may have %d digits, %d of them after the point", maxPrecision, maxScale)
	}
	return fixed(decimalType(len(whole), len(fraction)), schema.Value{Bytes: schema.AppendDecimal(nil, []byte(literal))}), nil
}
