// Package calc type-checks expressions against a table, and evaluates them and casts.
//
// expr-lang/expr parses an expression. Its virtual machine is not used, because it
// turns 0.1 into a float, lets integers wrap, fails on nil and boxes each value.
// Here every operation is a closure from and to schema.Value.
//
// No error of this package holds a row's value.
//
// Parse gives a Syntax, which is compiled against a table into an Expr. The table
// operations has a builder for each operator and function. A builder checks its
// operands' types, works out the result's, and makes the closure with a function
// from build.go. All that depends on types is thus decided once, and not per row.
package calc
