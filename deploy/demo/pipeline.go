package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const drainTimeout = 15 * time.Second

var errServiceExited = errors.New("exited unexpectedly")

// pipeline is everything the demo starts. Fields stay nil for what has not started.
type pipeline struct {
	mysql    *stack.MySQL
	postgres *stack.Postgres
	kafka    *stack.Kafka
	dir      *stack.TempDir // configuration files and logs
	bin      string
	services []*service
	// fail ends the demo when a service exits unasked.
	fail func(error)
}

type service struct {
	name     string
	log      string
	process  *stack.Process
	stopping atomic.Bool
}

func (p *pipeline) startServers(ctx context.Context, embedded bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		p.mysql, err = stack.StartMySQL(ctx, stack.MySQLOptions{})
		return err
	})
	group.Go(func() (err error) {
		p.postgres, err = stack.StartPostgres(ctx, stack.PostgresOptions{})
		return err
	})
	group.Go(func() (err error) {
		p.kafka, err = stack.StartKafka(ctx, stack.KafkaOptions{Embedded: embedded})
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	broker := "Apache Kafka"
	if embedded {
		broker = "embedded and throw-away; BROKER=kafka runs Apache Kafka"
	}
	fmt.Printf("   MySQL       %s\n   Kafka       %s (%s)\n   PostgreSQL  %s\n",
		p.mysql.Addr, p.kafka.Brokers[0], broker, p.postgres.Addr)
	return nil
}

// startServices runs both binaries on the example files, changing only the ports and turning the page on.
func (p *pipeline) startServices(examples string) (err error) {
	if p.dir, err = stack.NewTempDir("demo"); err != nil {
		return err
	}
	ports := strings.NewReplacer(
		"127.0.0.1:3306", p.mysql.Addr,
		"127.0.0.1:9092", p.kafka.Brokers[0],
		"127.0.0.1:5432", p.postgres.Addr)
	for _, name := range []string{"capture", "apply"} {
		example, err := os.ReadFile(filepath.Join(examples, name+".yaml"))
		if err != nil {
			return err
		}
		if err := os.WriteFile(p.path(name+".yaml"), []byte("http: {listen: '127.0.0.1:0'}\n"+ports.Replace(string(example))), 0o600); err != nil {
			return err
		}
		if err := p.startService(name); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), append(args, "--config", p.path(name+".yaml"))...)
	cmd.Env = append(os.Environ(), "MYSQL_PASSWORD="+p.mysql.SourcePassword, "PG_PASSWORD="+p.postgres.SinkPassword)
	return cmd
}

func (p *pipeline) startService(name string) error {
	log, err := os.Create(p.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, s := p.command(name), &service{name: name, log: log.Name()}
	cmd.Stdout, cmd.Stderr = log, log
	if s.process, err = stack.StartProcess(cmd); err != nil {
		return err
	}
	p.services = append(p.services, s)
	go func() {
		if <-s.process.Done(); !s.stopping.Load() {
			p.fail(fmt.Errorf("%s %w\n%s", name, errServiceExited, s.logTail()))
		}
	}()
	return nil
}

var servingAt = regexp.MustCompile(`msg=serving url=(\S+)`)

// page returns the address of capture's live page, which shows the whole job.
func (p *pipeline) page() (string, error) {
	text, err := os.ReadFile(p.path("capture.log"))
	if found := servingAt.FindSubmatch(text); found != nil {
		return string(found[1]), nil
	}
	return "", cmp.Or(err, errors.New("capture has logged no address for its page"))
}

func (p *pipeline) path(name string) string { return filepath.Join(p.dir.Path, name) }

func (s *service) logTail() string {
	const keep = 15
	text, err := os.ReadFile(s.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Sprintf("The log of %s ends:\n%s", s.name, strings.Join(lines[max(0, len(lines)-keep):], "\n"))
}

// explain adds the services' logs to err, because stop deletes them.
func (p *pipeline) explain(err error) error {
	for _, s := range p.services {
		err = fmt.Errorf("%w\n%s", err, s.logTail())
	}
	return err
}

// printHowToConnect puts the passwords in a private file, to keep them off the screen.
func (p *pipeline) printHowToConnect() error {
	env := p.path("env")
	exports := fmt.Sprintf("export MYSQL_PASSWORD=%s PG_PASSWORD=%s PGPASSWORD=%[2]s\n",
		p.mysql.SourcePassword, p.postgres.SinkPassword)
	if err := os.WriteFile(env, []byte(exports), 0o600); err != nil {
		return err
	}
	fmt.Printf("   Source  %s -h 127.0.0.1 -P %d -u root %s\n", filepath.Join(p.mysql.BinDir, "mysql"), p.mysql.Port, sourceDB)
	fmt.Printf("   Target  . %s && %s -h 127.0.0.1 -p %d -U %s %s\n",
		env, filepath.Join(p.postgres.BinDir, "psql"), p.postgres.Port, stack.SinkUser, targetDB)
	page, err := p.page()
	fmt.Printf("   Page    %s\n", page)
	fmt.Printf("   Status  . %s && %s status --config %s\n", env, filepath.Join(p.bin, "capture"), p.path("capture.yaml"))
	fmt.Printf("   Logs    tail -f %s\n", p.path("*.log"))
	fmt.Printf("   Config  %s\n", p.path("{capture,apply}.yaml"))
	return err
}

// stop drains the services while the servers are still up.
func (p *pipeline) stop() error {
	var errs []error
	for _, s := range p.services {
		select {
		case <-s.process.Done(): // reported when it exited
		default:
			if err := s.process.Stop(drainTimeout); err != nil {
				errs = append(errs, fmt.Errorf("stop %s: %w\n%s", s.name, err, s.logTail()))
			}
		}
	}
	if p.kafka != nil {
		errs = append(errs, p.kafka.Stop())
	}
	if p.mysql != nil {
		errs = append(errs, p.mysql.Stop())
	}
	if p.postgres != nil {
		errs = append(errs, p.postgres.Stop())
	}
	if p.dir != nil {
		errs = append(errs, p.dir.Remove())
	}
	return errors.Join(errs...)
}
