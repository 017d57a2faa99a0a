package main

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// secondMySQL starts the target server when it is first needed.
func (r *rig) secondMySQL(ctx context.Context) (_ *stack.MySQL, err error) {
	if r.second == nil {
		r.second, err = stack.StartMySQL(ctx, stack.MySQLOptions{Flags: mysqlFlags})
	}
	return r.second, err
}

// onSecond runs a statement on the target server, and returns the number that it gives, if any.
func (r *rig) onSecond(ctx context.Context, statement string) (int64, error) {
	server, err := r.secondMySQL(ctx)
	if err != nil {
		return 0, err
	}
	conn, err := server.Connect("")
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	result, err := conn.Execute(statement)
	if err != nil || !result.HasResultset() {
		return 0, err
	}
	return result.GetInt(0, 0)
}

// A directLoad is "mysqldump | mysql", with no Kafka and no recovery between them.
type directLoad struct {
	rig   *rig
	table table
	db    string
}

func (d *directLoad) snapshot(ctx context.Context, _ bool) (sample, error) {
	r := d.rig
	if _, err := r.onSecond(ctx, "CREATE DATABASE "+d.db); err != nil {
		return sample{}, err
	}
	if err := r.settle(ctx); err != nil {
		return sample{}, err
	}
	m := startMeter(pids{mysqld: r.MySQL.PID(), postgres: r.second.PID()})
	dump := mysqlClient(ctx, r.MySQL, "mysqldump", "--single-transaction", sourceDB, d.table.name)
	if err := pipe(dump, mysqlClient(ctx, r.second, "mysql", d.db)); err != nil {
		return sample{}, err
	}
	return m.read(), nil
}

func (d *directLoad) replay(context.Context, backlog) (sample, error) {
	return sample{}, errors.New("a direct load takes no backlog")
}

func (d *directLoad) discard(ctx context.Context) error {
	_, err := d.rig.onSecond(ctx, "DROP DATABASE IF EXISTS "+d.db)
	return err
}
