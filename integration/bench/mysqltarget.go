package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"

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
	client := func(program string, server *stack.MySQL, args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, filepath.Join(server.BinDir, program), append([]string{"--no-defaults", "--ssl-mode=DISABLED",
			"--default-character-set=utf8mb4", "--host=127.0.0.1", "--port=" + strconv.Itoa(server.Port), "--user=root"}, args...)...)
	}
	m := startMeter(pids{mysqld: r.mysql.PID(), postgres: r.second.PID()})
	if err := pipe(client("mysqldump", r.mysql, "--single-transaction", sourceDB, d.table.name), client("mysql", r.second, d.db)); err != nil {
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
