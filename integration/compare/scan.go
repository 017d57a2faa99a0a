package compare

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5"
)

// row holds each value in its column's form, and nil for NULL. It is valid only during the call that receives it.
type row [][]byte

func backquote(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func (p *pair) scanSource(ctx context.Context, visit func(row)) error {
	if err := p.scanMySQL(ctx, p.src, backquote(p.db)+"."+backquote(p.table), func(c column) string { return c.source }, visit); err != nil {
		return fmt.Errorf("read the source: %w", err)
	}
	return nil
}

func (p *pair) scanTarget(ctx context.Context, visit func(row)) (err error) {
	if p.mirror != nil {
		err = p.scanMySQL(ctx, p.mirror, backquote(p.mirrorDB)+"."+backquote(p.target), func(c column) string { return c.target }, visit)
	} else {
		err = p.scanPostgres(ctx, visit)
	}
	if err != nil {
		return fmt.Errorf("read the target: %w", err)
	}
	return nil
}

// scanMySQL uses a prepared statement, because MySQL's text protocol rounds FLOAT to six digits.
func (p *pair) scanMySQL(ctx context.Context, conn *client.Conn, table string, name func(column) string, visit func(row)) (err error) {
	list := make([]string, len(p.columns))
	buffers := make([][]byte, len(p.columns))
	for i, c := range p.columns {
		list[i] = fmt.Sprintf(c.form.sourceSQL, backquote(name(c)))
		buffers[i] = make([]byte, 0, 64)
	}
	stmt, err := conn.Prepare("SELECT " + strings.Join(list, ", ") + " FROM " + table)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stmt.Close()) }()

	r := make(row, len(p.columns))
	each := func(values []mysql.FieldValue) error {
		for i := range values {
			c := &p.columns[i]
			r[i] = render(buffers[i], &values[i])
			if r[i] == nil || c.form.fromSource == nil {
				continue
			}
			// A MySQL target's values are all read as keys are, or a zero date there would pass for the NULL that it must be.
			var err error
			if r[i], err = c.form.fromSource(r[i], c.key || conn == p.mirror); err != nil {
				return fmt.Errorf("column %s: %w", c.source, err)
			}
		}
		visit(r)
		return ctx.Err()
	}
	return stmt.ExecuteSelectStreaming(new(mysql.Result), each, nil)
}

// render gives integers as text and floats as their bits, in the space of the empty, non-nil buf where they fit.
func render(buf []byte, v *mysql.FieldValue) []byte {
	switch v.Type {
	case mysql.FieldValueTypeSigned:
		return strconv.AppendInt(buf, v.AsInt64(), 10)
	case mysql.FieldValueTypeUnsigned:
		return strconv.AppendUint(buf, v.AsUint64(), 10)
	case mysql.FieldValueTypeFloat:
		return appendFloat(buf, v.AsFloat64())
	case mysql.FieldValueTypeString:
		return append(buf, v.AsString()...)
	default:
		return nil
	}
}

// scanPostgres asks for binary results, which no session setting affects.
func (p *pair) scanPostgres(ctx context.Context, visit func(row)) error {
	list := make([]string, len(p.columns))
	for i, c := range p.columns {
		list[i] = fmt.Sprintf(c.form.targetSQL, pgx.Identifier{c.target}.Sanitize())
	}
	query := "SELECT " + strings.Join(list, ", ") + " FROM " + pgx.Identifier{"public", p.target}.Sanitize()
	result := p.dst.PgConn().ExecParams(ctx, query, nil, nil, nil, []int16{pgx.BinaryFormatCode})

	r := make(row, len(p.columns))
	var fault error
	for fault == nil && result.NextRow() {
		copy(r, result.Values())
		for i := range r {
			if convert := p.columns[i].form.fromTarget; convert != nil && r[i] != nil && fault == nil {
				r[i], fault = convert(r[i])
			}
		}
		visit(r)
	}
	_, err := result.Close()
	return errors.Join(fault, err)
}
