package ddl

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/types"

	"github.com/millrace-cdc/millrace/schema"
)

// maxDefinition bounds the parser's time, which is quadratic in a run of strings.
const maxDefinition = 1 << 16

// definition is a column as a statement spells it.
type definition struct {
	field    *types.FieldType
	spatial  schema.Type // set where field is a stand-in
	encoding encoding

	null, notNull bool // as written
	autoIncrement bool
	generated     bool
	padded        bool     // one of its strings ends in a space
	initial       constant // the DEFAULT
}

// readDefinition reads a column's type and attributes, or returns nil.
// It keeps from the parser whatever that would reject or misread.
func (a *alteration) readDefinition(l *lexer) *definition {
	var d definition
	var sql strings.Builder
	switch mariaDB := a.session.has(ModeMariaDB); {
	case mariaDB && a.session.has(modesOfOtherProducts):
		return nil
	case mariaDB && l.take("JSON"):
		d.encoding = encodingOf("utf8mb4_bin")
		sql.WriteString("LONGTEXT")
	case l.take("POINT"):
		d.spatial = schema.Point
		sql.WriteString("JSON")
	case l.take("GEOMETRY", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON",
		"GEOMETRYCOLLECTION", "GEOMCOLLECTION"):
		d.spatial = schema.Geometry
		sql.WriteString("JSON")
	case l.is("NATIONAL", "NCHAR", "NVARCHAR"):
		d.encoding.charset = "utf8mb3"
	}
	for !l.done() && !l.is("FIRST", "AFTER") {
		switch {
		case d.encoding.read(l), l.take("VISIBLE", "INVISIBLE", "ENFORCED", "NOT ENFORCED", "NOT SECONDARY"):
		case l.take("SRID", "COMMENT", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
			l.setting()
		case l.take("CONSTRAINT"):
			if !l.is("CHECK") {
				l.next()
			}
		case l.take("CHECK"):
			l.skip()
		case l.take("REFERENCES"):
			a.readReference(l)
		case l.take("GENERATED ALWAYS AS", "AS"):
			l.skip()
			l.take("VIRTUAL", "STORED")
			d.generated = true
		case l.at("DEFAULT ("):
			l.next()
			d.initial = expressionConstant(*l)
			l.skip()
		default:
			d.padded = d.padded || l.kind == tokenString && strings.HasSuffix(l.text, " ")
			writeToken(&sql, l.token)
			l.next()
		}
	}
	column := parseColumn(sql.String(), a.session)
	if column == nil {
		return nil
	}
	d.field = column.Tp
	for _, option := range column.Options {
		if !a.noteOption(&d, option) {
			return nil
		}
	}
	return &d
}

// writeToken spells a token the same way whatever the sql_mode was.
func writeToken(sql *strings.Builder, t token) {
	if t.spaced {
		sql.WriteByte(' ')
	}
	switch t.kind {
	case tokenString:
		sql.WriteString("'" + strings.ReplaceAll(t.text, "'", "''") + "'")
	case tokenName:
		sql.WriteString(schema.Quote(t.text))
	default:
		sql.WriteString(t.text)
	}
}

func parseColumn(sql string, s Session) (column *ast.ColumnDef) {
	if len(sql) > maxDefinition {
		return nil
	}
	// The parser panics on some input, such as a decimal of very many digits.
	defer func() { _ = recover() }()
	mode := mysql.ModeNoBackslashEscapes
	if s.has(modeRealAsFloat) {
		mode |= mysql.ModeRealAsFloat
	}
	p := parser.New()
	p.SetSQLMode(mode)
	node, err := p.ParseOneStmt("ALTER TABLE t ADD COLUMN c "+sql, "", "")
	if alter, ok := node.(*ast.AlterTableStmt); err == nil && ok && len(alter.Specs) == 1 {
		return alter.Specs[0].NewColumns[0]
	}
	return nil
}

func (a *alteration) noteOption(d *definition, option *ast.ColumnOption) bool {
	switch option.Tp {
	case ast.ColumnOptionNull:
		d.null = true
	case ast.ColumnOptionNotNull:
		d.notNull = true
	case ast.ColumnOptionAutoIncrement:
		d.autoIncrement, d.notNull = true, true
	case ast.ColumnOptionDefaultValue:
		if d.initial.kind != noConstant {
			return false
		}
		d.initial = literalConstant(option.Expr)
	case ast.ColumnOptionPrimaryKey:
		a.addsPrimary = true
	case ast.ColumnOptionUniqKey:
		a.addsUnique = true
	case ast.ColumnOptionOnUpdate, ast.ColumnOptionColumnFormat, ast.ColumnOptionStorage:
	default:
		return false
	}
	return !d.null || !d.notNull
}
