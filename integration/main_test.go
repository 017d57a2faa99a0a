package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// source is a MySQL server and the name that its subtests carry.
type source struct {
	*stack.MySQL
	name string
}

// What all tests share. TestMain sets them before the first test.
var (
	binDir   string
	plain    = &source{name: "plain"} // no GTIDs, MINIMAL row metadata, an odd time zone
	gtid     = &source{name: "gtid"}  // GTIDs, FULL row metadata, UTC
	sources  = []*source{plain, gtid}
	postgres *stack.Postgres
	kafka    *stack.Kafka
	admin    *kadm.Client
)

const (
	// serverZone is Newfoundland's: half an hour off the grid, with clock changes. This form needs no zone files.
	serverZone = "NST3:30NDT,M3.2.0,M11.1.0"
	// serviceZone differs from every server's zone and from UTC.
	serviceZone = "Pacific/Chatham"
	// poolerVariable, if set, puts PgBouncer in front of PostgreSQL.
	poolerVariable = "MILLRACE_PGBOUNCER"
)

// product names the kind of server that the sources are.
func product() string { return dialect("mysql", "mariadb") }

// dialect picks the SQL for the sources' product.
func dialect(mySQL, mariaDB string) string {
	if stack.IsMariaDB() {
		return mariaDB
	}
	return mySQL
}

func TestMain(m *testing.M) {
	if err := runWithServers(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithServers(m *testing.M) (err error) {
	// The servers inherit the zone. MySQL knows no zone by name until its zone tables are loaded.
	if err := os.Setenv("TZ", serverZone); err != nil {
		return err
	}
	dir, err := stack.NewTempDir("bin")
	if err != nil {
		return err
	}
	binDir = dir.Path
	defer func() { err = errors.Join(err, stopServers(), dir.Remove()) }()
	if err := buildAndStart(context.Background()); err != nil {
		return err
	}
	if admin, err = kafka.Admin(); err != nil {
		return err
	}
	defer admin.Close()
	m.Run()
	return nil
}

func buildAndStart(ctx context.Context) error {
	var g errgroup.Group
	g.Go(func() error {
		out, err := exec.CommandContext(ctx, "go", "build", "-o", binDir, "../capture", "../apply").CombinedOutput()
		if err != nil {
			return fmt.Errorf("build the binaries: %w\n%s", err, out)
		}
		return nil
	})
	g.Go(func() (err error) {
		plain.MySQL, err = stack.StartMySQL(ctx, stack.MySQLOptions{Flags: []string{
			dialect("--binlog-row-metadata=MINIMAL", "--binlog-row-metadata=NO_LOG"), "--innodb-buffer-pool-size=512M",
			"--gtid-mode=OFF", "--enforce-gtid-consistency=OFF", // MySQL 9.6 has them on by default
		}})
		return err
	})
	g.Go(func() (err error) {
		gtid.MySQL, err = stack.StartMySQL(ctx, stack.MySQLOptions{Flags: []string{
			"--binlog-row-metadata=FULL", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--default-time-zone=+00:00",
			"--loose-log-bin-compress", "--loose-log-bin-compress-min-len=10", "--loose-binlog-alter-two-phase", // MariaDB's
		}})
		return err
	})
	g.Go(func() (err error) {
		postgres, err = stack.StartPostgres(ctx, stack.PostgresOptions{Pooled: os.Getenv(poolerVariable) != ""})
		return err
	})
	g.Go(func() (err error) {
		kafka, err = stack.StartKafka(ctx, stack.KafkaOptions{Embedded: stack.EmbeddedFromEnv(false)})
		return err
	})
	return g.Wait()
}

func stopServers() error {
	var g errgroup.Group
	for _, s := range sources {
		if s.MySQL != nil {
			g.Go(s.Stop)
		}
	}
	if postgres != nil {
		g.Go(postgres.Stop)
	}
	if kafka != nil {
		g.Go(kafka.Stop)
	}
	return g.Wait()
}

// must ends the test if err is not nil.
func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
