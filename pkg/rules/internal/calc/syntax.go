package calc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// The limits of one expression. It has no loops, so they also bound its cost.
const (
	maxBytes = 16 << 10
	maxNodes = 1000
)

// Syntax is a parsed expression, or a part of one.
type Syntax struct {
	op   string // an operator, a function, or one of the kinds below
	text string // of a column or a literal
	args []*Syntax
	at   int // the character where it stands, from 1
}

// The kinds of Syntax that are neither operator nor function.
const (
	opColumn = "#column"
	opNumber = "#number"
	opText   = "#text"
	opBytes  = "#bytes"
	opBool   = "#bool"
	opNil    = "#nil"
	opList   = "#list"
	opSlice  = "#slice"
	opIf     = "#if"
	opNegate = "#negate"
)

var synonyms = map[string]string{"and": "&&", "or": "||", "not": "!", "hasprefix": "startswith", "hassuffix": "endswith"}

// quotedToken matches the part of a syntax error that repeats a literal, which may be a hidden column's value.
var quotedToken = regexp.MustCompile(`(?s)(String|Number|Bytes)\(.*|: .*`)

// Parse reads an expression, and checks all that needs no table.
func Parse(source string) (*Syntax, error) {
	if len(source) > maxBytes {
		return nil, fmt.Errorf("the expression is longer than %d bytes: shorten it", maxBytes)
	}
	tree, err := parser.Parse(source)
	if bad, ok := errors.AsType[*file.Error](err); ok {
		hint := `write it like country != "XX" && price != nil`
		if strings.Contains(bad.Message, "integer literal") {
			hint = "end a number of more than 18 digits in .0"
		}
		what := quotedToken.ReplaceAllString(strings.TrimPrefix(bad.Message, "compilation failed: "), "$1")
		return nil, fmt.Errorf("at character %d: %s: %s", bad.From+1, what, hint)
	} else if err != nil {
		return nil, err
	}
	r := reader{source: []rune(source)}
	if syntax := r.read(tree.Node); r.err == nil {
		return syntax, nil
	}
	return nil, r.err
}

// reader turns the parser's tree into Syntax, and refuses what has no meaning here.
type reader struct {
	source []rune
	nodes  int
	err    error
}

func (r *reader) read(node ast.Node) *Syntax {
	// The parser shares the middle of a < b < c, so its own count can be far too low.
	if r.nodes++; r.nodes > maxNodes && r.err == nil {
		r.err = fmt.Errorf("the expression has more than %d parts: shorten it", maxNodes)
	}
	if r.err != nil {
		return nil
	}
	if node == nil { // an open end of s[from:to]
		return &Syntax{op: opNil}
	}
	s := &Syntax{at: node.Location().From + 1}
	operands := r.fill(s, node)
	if synonym, ok := synonyms[s.op]; ok {
		s.op = synonym
	}
	r.err = s.checkForm(operands)
	for _, operand := range operands {
		s.args = append(s.args, r.read(operand))
	}
	return s
}

// fill sets the operator and the text of s, and returns its operands. A form that is not supported gets no operator.
func (r *reader) fill(s *Syntax, node ast.Node) []ast.Node {
	written := string(r.source[min(node.Location().From, len(r.source)):min(node.Location().To, len(r.source))])
	switch n := node.(type) {
	case *ast.NilNode:
		s.op = opNil
	case *ast.BoolNode:
		s.op, s.text = opBool, strconv.FormatBool(n.Value)
	case *ast.IntegerNode:
		s.op, s.text = opNumber, strconv.Itoa(n.Value)
	case *ast.FloatNode: // its Value has lost digits
		s.op, s.text = opNumber, strings.ToLower(strings.ReplaceAll(written, "_", ""))
	case *ast.BytesNode:
		s.op, s.text = opBytes, string(n.Value)
	case *ast.StringNode:
		s.op, s.text = opText, n.Value
		if strings.HasPrefix(written, "`") { // as in MySQL; read as text, `a b` == "x" would be false without a word
			s.op, s.text = opColumn, strings.ToLower(n.Value)
		}
	case *ast.IdentifierNode:
		s.op, s.text = opColumn, strings.ToLower(n.Value)
	case *ast.MemberNode:
		if name, ok := n.Property.(*ast.StringNode); ok && identifier(n.Node) == "$env" {
			s.op, s.text = opColumn, strings.ToLower(name.Value)
		} else if operands := r.fill(s, n.Node); s.op == "split" && len(operands) == 2 {
			return append(slices.Clip(operands), n.Property) // split(s, sep)[n] is one operation, since there are no lists
		} else {
			s.op = ""
		}
	case *ast.UnaryNode:
		if s.op = n.Operator; s.op == "-" {
			s.op = opNegate
		}
		return []ast.Node{n.Node}
	case *ast.BinaryNode:
		s.op = strings.ToLower(n.Operator)
		return []ast.Node{n.Left, n.Right}
	case *ast.ConditionalNode:
		s.op = opIf
		return []ast.Node{n.Cond, n.Exp1, n.Exp2}
	case *ast.SliceNode:
		s.op = opSlice
		return []ast.Node{n.Node, n.From, n.To}
	case *ast.ArrayNode:
		s.op = opList
		return n.Nodes
	case *ast.BuiltinNode:
		s.op = strings.ToLower(n.Name)
		return n.Arguments
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok && method.Method { // born.Year() is year(born)
			s.op = strings.ToLower(method.Property.(*ast.StringNode).Value)
			return append([]ast.Node{method.Node}, n.Arguments...)
		}
		s.op = strings.ToLower(identifier(n.Callee))
		return n.Arguments
	}
	return nil
}

func identifier(node ast.Node) string {
	if n, ok := node.(*ast.IdentifierNode); ok {
		return n.Value
	}
	return ""
}

func (s *Syntax) checkForm(operands []ast.Node) error {
	switch s.op {
	case opColumn, opNumber, opText, opBytes, opBool, opNil, opList:
		return nil
	}
	op, known := operations[s.op]
	switch {
	case s.op == "":
		return s.errorf("this form is not supported: use columns, literals, operators and the functions %s", functionNames())
	case !known:
		return s.errorf("%s is not supported: the functions are %s", s.op, functionNames())
	case len(operands) < op.least || len(operands) > op.most:
		return s.errorf("wrong number of operands: write %s", op.usage)
	case s.op == "in":
		if _, isList := operands[1].(*ast.ArrayNode); !isList {
			return s.errorf("write %s", op.usage)
		}
	}
	return nil
}

func (s *Syntax) errorf(format string, args ...any) error {
	return fmt.Errorf("at character %d: %w", s.at, fmt.Errorf(format, args...))
}

// String returns a form that is the same however the expression is spaced, bracketed or capitalised.
// It goes into the rules' stored fingerprint, so neither it nor the names of the kinds may change.
func (s *Syntax) String() string { return fmt.Sprintf("%s%q%v", s.op, s.text, s.args) }

// Column returns the lower-cased name of the column that is the whole expression, if one is.
func (s *Syntax) Column() (string, bool) { return s.text, s.op == opColumn }

// Columns returns the lower-cased names of the columns that the expression reads, sorted.
func (s *Syntax) Columns() []string {
	if s.op == opColumn {
		return []string{s.text}
	}
	var names []string
	for _, arg := range s.args {
		names = append(names, arg.Columns()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
