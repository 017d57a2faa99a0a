package ddl

import (
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"
)

type constantKind uint8

const (
	noConstant      constantKind = iota // no DEFAULT was given
	unknownConstant                     // only the server knows the value
	nullConstant
	numberConstant // digits, with or without a sign and a point
	floatConstant  // a number with an exponent
	stringConstant
	bytesConstant    // a hexadecimal or bit literal
	expressionString // a string in parentheses, the only default that TEXT and BLOB can have
)

// constant is a column's DEFAULT.
type constant struct {
	kind constantKind
	text string
}

func literalConstant(expr ast.ExprNode) constant {
	sign := ""
	if unary, ok := expr.(*ast.UnaryOperationExpr); ok {
		if expr = unary.V; unary.Op == opcode.Minus {
			sign = "-"
		}
	}
	value, ok := expr.(*driver.ValueExpr)
	// An introducer such as _latin1 gives the client's bytes another meaning.
	if !ok || value.Type.GetFlag()&mysql.UnderScoreCharsetFlag != 0 {
		return constant{kind: unknownConstant}
	}
	switch v := value.GetValue().(type) {
	case nil:
		return constant{kind: nullConstant}
	case int64:
		return constant{numberConstant, sign + strconv.FormatInt(v, 10)}
	case uint64:
		return constant{numberConstant, sign + strconv.FormatUint(v, 10)}
	case *driver.MyDecimal:
		return constant{numberConstant, sign + v.String()}
	case float64:
		return constant{floatConstant, sign + strconv.FormatFloat(v, 'f', -1, 64)}
	case string:
		return constant{stringConstant, v}
	case driver.BinaryLiteral:
		return constant{bytesConstant, string(v)}
	}
	return constant{kind: unknownConstant}
}

// expressionConstant reads a DEFAULT in parentheses. MySQL prints such an
// expression and parses it again, which only plain text is sure to survive.
func expressionConstant(l lexer) constant {
	l.take("(")
	literal := l.token
	l.next()
	plain := !strings.ContainsFunc(literal.text, func(r rune) bool { return r < ' ' || r > '~' || r == '\'' || r == '\\' })
	if literal.kind == tokenString && plain && l.is(")") {
		return constant{expressionString, literal.text}
	}
	return constant{kind: unknownConstant}
}
