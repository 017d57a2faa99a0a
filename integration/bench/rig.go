package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/deploy/stack"
	"github.com/millrace-cdc/millrace/integration/compare"
)

// Both databases get the memory that a server of this size would have. Their commits stay durable.
var (
	mysqlFlags    = []string{"--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=2G"}
	postgresFlags = []string{
		"--shared_buffers=1GB", "--max_wal_size=8GB", "--checkpoint_timeout=1h", "--track_commit_timestamp=on",
		// It would clean up after one run in the middle of another. Targets are vacuumed between runs instead.
		"--autovacuum=off",
		"--default_toast_compression=lz4", // which apply chooses by itself, and the limits should have too
	}
)

// A rig is the servers that all runs share.
type rig struct {
	*stack.Servers
	opts  options
	dir   *stack.TempDir
	admin *kadm.Client
	// These three are nil until a workload needs them.
	worker   *connectWorker
	second   *stack.MySQL
	registry *srfake.Registry
	names    int
}

func startRig(ctx context.Context, opts options) (*rig, error) {
	r := &rig{opts: opts}
	if err := r.start(ctx); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) start(ctx context.Context) (err error) {
	log.Print("starting MySQL, PostgreSQL and Kafka")
	if r.dir, err = stack.NewTempDir("bench"); err != nil {
		return err
	}
	r.Servers, err = stack.Start(ctx, stack.Options{
		MySQL:    stack.MySQLOptions{Flags: mysqlFlags},
		Postgres: stack.PostgresOptions{Flags: postgresFlags},
	})
	if err != nil {
		return err
	}
	if r.admin, err = r.Kafka.Admin(); err != nil {
		return err
	}
	return r.createNumbers()
}

func (r *rig) close() {
	var errs []error
	if r.worker != nil {
		r.worker.Kill()
	}
	if r.admin != nil {
		r.admin.Close()
	}
	if r.Servers != nil {
		errs = append(errs, r.Servers.Stop())
	}
	if r.second != nil {
		errs = append(errs, r.second.Stop())
	}
	if r.registry != nil {
		r.registry.Close()
	}
	if r.dir != nil {
		errs = append(errs, r.dir.Remove())
	}
	if err := errors.Join(errs...); err != nil {
		log.Print(err)
	}
}

// newName names a run's job, topics and target database. No name is the beginning of another.
func (r *rig) newName() string {
	r.names++
	return fmt.Sprintf("run%05d", r.names)
}

func (r *rig) serverPIDs() pids {
	return pids{mysqld: r.MySQL.PID(), postgres: r.Postgres.PID(), kafka: r.Kafka.PID()}
}

// settle keeps a run from paying for the work that the one before it left behind.
func (r *rig) settle(ctx context.Context) error {
	if err := r.Postgres.Exec(ctx, "postgres", "CHECKPOINT"); err != nil {
		return err
	}
	const window, patience = 200 * time.Millisecond, 5 * time.Second
	all := []int{r.MySQL.PID(), r.Kafka.PID(), r.Postgres.PID()}
	if r.worker != nil {
		all = append(all, r.worker.PID())
	}
	if r.second != nil {
		all = append(all, r.second.PID())
	}
	used := func() (sum time.Duration) {
		for _, pid := range all {
			sum += treeCPU(strconv.Itoa(pid))
		}
		return sum
	}
	for start := time.Now(); time.Since(start) < patience; {
		before := used()
		if err := sleep(ctx, window); err != nil {
			return err
		}
		if used()-before <= window/5 {
			break
		}
	}
	return nil
}

// verify returns nil if every table in the PostgreSQL database db equals its source.
func (r *rig) verify(ctx context.Context, db string, tables []table) error {
	src, err := r.MySQL.Connect(sourceDB)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := pgx.Connect(ctx, r.Postgres.AdminURL(db))
	if err != nil {
		return err
	}
	defer dst.Close(ctx)
	for _, t := range tables {
		if err := compare.Table(ctx, src, dst, sourceDB, t.name, t.target()); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) dropTarget(ctx context.Context, db string) error {
	return r.Postgres.Exec(ctx, "postgres", "DROP DATABASE IF EXISTS "+db+" WITH (FORCE)")
}

func (r *rig) topics(ctx context.Context, containing string) ([]string, error) {
	topics, err := r.admin.ListTopics(ctx)
	if err != nil {
		return nil, fmt.Errorf("list topics: %w", err)
	}
	return slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.Contains(topic, containing) }), nil
}

func (r *rig) dropTopics(ctx context.Context, name string) error {
	topics, err := r.topics(ctx, name)
	if err != nil || len(topics) == 0 {
		return err
	}
	_, err = r.admin.DeleteTopics(ctx, topics...)
	return err
}
