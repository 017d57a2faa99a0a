package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	sourceWriters = 2
	loadChunkRows = 10_000
)

func (r *rig) createNumbers() error {
	values := make([]string, numbersRows)
	for i := range values {
		values[i] = fmt.Sprintf("(%d)", i)
	}
	return r.MySQL.Exec("CREATE DATABASE uncaptured",
		"CREATE TABLE "+numbersTable+" (v BIGINT PRIMARY KEY)",
		"INSERT INTO "+numbersTable+" VALUES "+strings.Join(values, ","))
}

// load replaces the source tables with those of s, and empties the binlog.
func (r *rig) load(ctx context.Context, s scenario) error {
	err := r.MySQL.Exec("DROP DATABASE IF EXISTS "+sourceDB, "CREATE DATABASE "+sourceDB,
		"DROP TABLE IF EXISTS "+otherTable, orders().named(otherTable).create(), "RESET BINARY LOGS AND GTIDS")
	if err != nil {
		return err
	}
	if err := r.write(ctx, false, len(s.tables), func(i int) string { return s.tables[i].create() }); err != nil {
		return err
	}
	// Each writer fills its own half of a table: two that append to the same page would split it badly.
	chunks := (s.rows + loadChunkRows - 1) / loadChunkRows
	err = r.write(ctx, false, chunks*len(s.tables), func(i int) string {
		chunk := i % chunks
		first := (chunk/2 + chunk%2*((chunks+1)/2)) * loadChunkRows
		return s.tables[i/chunks].insert(series(first, min(loadChunkRows, s.rows-first), "i"))
	})
	if err != nil {
		return err
	}
	// The contenders plan by the estimated row count, which lags behind a fresh load.
	return r.write(ctx, false, len(s.tables), func(i int) string { return "ANALYZE TABLE " + s.tables[i].name })
}

func (r *rig) writeBacklog(ctx context.Context, s scenario, b backlog) error {
	err := r.write(ctx, true, b.transactions*len(s.tables), func(i int) string {
		return b.statement(s.tables[i%len(s.tables)], s.rows, i/len(s.tables))
	})
	if err != nil {
		return err
	}
	return r.warmBinlog()
}

// warmBinlog writes the binlog out and reads it into the page cache, or the first contender would pay for both.
func (r *rig) warmBinlog() error {
	conn, err := r.MySQL.Connect("")
	if err != nil {
		return err
	}
	defer conn.Close()
	result, err := conn.Execute("SELECT @@log_bin_index")
	if err != nil {
		return err
	}
	index := string(result.Values[0][0].AsString())
	names, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(string(names)) {
		file, err := os.Open(filepath.Join(filepath.Dir(index), filepath.Base(name)))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// write runs count statements, each in a transaction of its own. Nothing is timed meanwhile, so MySQL need not flush
// them to disk.
func (r *rig) write(ctx context.Context, logged bool, count int, statement func(i int) string) error {
	const durability = "SET GLOBAL sync_binlog = %[1]d, GLOBAL innodb_flush_log_at_trx_commit = %[1]d"
	if err := r.MySQL.Exec(fmt.Sprintf(durability, 0)); err != nil {
		return err
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range sourceWriters {
		group.Go(func() error {
			conn, err := r.MySQL.Connect(sourceDB)
			if err != nil {
				return err
			}
			defer conn.Close()
			// Without gap locks, writers of different rows cannot deadlock.
			if _, err := conn.Execute(fmt.Sprintf("SET sql_log_bin = %t, transaction_isolation = 'READ-COMMITTED'", logged)); err != nil {
				return err
			}
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				result, err := conn.Execute(statement(i))
				if err != nil {
					return fmt.Errorf("%.80s: %w", statement(i), err)
				}
				result.Close()
			}
			return ctx.Err()
		})
	}
	return errors.Join(group.Wait(), r.MySQL.Exec(fmt.Sprintf(durability, 1)))
}
