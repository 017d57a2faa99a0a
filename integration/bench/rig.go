package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"golang.org/x/sync/errgroup"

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
	}
)

// A rig is the servers that all runs share.
type rig struct {
	opts     options
	dir      *stack.TempDir
	mysql    *stack.MySQL
	postgres *stack.Postgres
	kafka    *stack.Kafka
	admin    *kadm.Client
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

func (r *rig) start(ctx context.Context) error {
	log.Print("starting MySQL, PostgreSQL and Kafka")
	var group errgroup.Group
	group.Go(func() (err error) {
		r.dir, err = stack.NewTempDir("bench")
		return err
	})
	group.Go(func() (err error) {
		r.mysql, err = stack.StartMySQL(ctx, stack.MySQLOptions{Flags: mysqlFlags})
		return err
	})
	group.Go(func() (err error) {
		r.postgres, err = stack.StartPostgres(ctx, stack.PostgresOptions{Flags: postgresFlags})
		return err
	})
	group.Go(func() (err error) {
		r.kafka, err = stack.StartKafka(ctx, stack.KafkaOptions{})
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	// Cached metadata would hide a new topic for seconds.
	client, err := kgo.NewClient(kgo.SeedBrokers(r.kafka.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	r.admin = kadm.NewClient(client)
	return r.createNumbers()
}

func (r *rig) close() {
	var errs []error
	if r.worker != nil {
		r.worker.process.Kill()
	}
	if r.admin != nil {
		r.admin.Close()
	}
	if r.kafka != nil {
		errs = append(errs, r.kafka.Stop())
	}
	if r.postgres != nil {
		errs = append(errs, r.postgres.Stop())
	}
	if r.second != nil {
		errs = append(errs, r.second.Stop())
	}
	if r.registry != nil {
		r.registry.Close()
	}
	if r.mysql != nil {
		errs = append(errs, r.mysql.Stop())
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

func (r *rig) servers() pids {
	return pids{mysqld: r.mysql.PID(), postgres: r.postgres.PID(), kafka: r.kafka.PID()}
}

// settle keeps a run from paying for the work that the one before it left behind.
func (r *rig) settle(ctx context.Context) error {
	if err := r.execTarget(ctx, "postgres", "CHECKPOINT"); err != nil {
		return err
	}
	const window, patience = 200 * time.Millisecond, 5 * time.Second
	servers := r.servers()
	if r.worker != nil {
		servers[connect] = r.worker.process.PID()
	}
	if r.second != nil {
		servers[apply] = r.second.PID() // only the total counts here, so any free stage will do
	}
	for start := time.Now(); time.Since(start) < patience; {
		before := servers.cpu()
		if err := sleep(ctx, window); err != nil {
			return err
		}
		if servers.cpu().minus(before).total() <= window/5 {
			break
		}
	}
	return nil
}

func (r *rig) execTarget(ctx context.Context, db string, statements ...string) error {
	conn, err := pgx.Connect(ctx, r.postgres.AdminURL(db))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%.80s: %w", statement, err)
		}
	}
	return nil
}

// verify returns nil if every table in the PostgreSQL database db equals its source.
func (r *rig) verify(ctx context.Context, db string, tables []table) error {
	src, err := r.mysql.Connect(sourceDB)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := pgx.Connect(ctx, r.postgres.AdminURL(db))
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
	return r.execTarget(ctx, "postgres", "DROP DATABASE IF EXISTS "+db+" WITH (FORCE)")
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

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// stallTimeout is how long a contender may show no progress. A huge transaction can take that long to appear.
const stallTimeout = 2 * time.Minute

// await polls until done reports true or fails.
func await(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	for start := time.Now(); time.Since(start) < stallTimeout; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %s for %s", stallTimeout, what)
}
