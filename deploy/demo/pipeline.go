package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const drainTimeout = 15 * time.Second

var errServiceExited = errors.New("exited unexpectedly")

// pipeline is everything that the demo starts.
type pipeline struct {
	*stack.Servers
	dir      *stack.TempDir // configuration files and logs
	bin      string
	services map[string]*service
	// fail ends the demo when a service exits unasked.
	fail func(error)
}

type service struct {
	*stack.Service
	stopping atomic.Bool
}

// serviceNames are in the order in which they start and stop.
var serviceNames = []string{"capture", "apply"}

// startPipeline starts the servers, but no service yet.
func startPipeline(ctx context.Context, bin string, fail func(error)) (*pipeline, error) {
	dir, err := stack.NewTempDir("demo")
	if err != nil {
		return nil, err
	}
	embedded := stack.EmbeddedFromEnv(true)
	servers, err := stack.Start(ctx, stack.Options{Kafka: stack.KafkaOptions{Embedded: embedded}})
	if err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	p := &pipeline{Servers: servers, dir: dir, bin: bin, services: map[string]*service{}, fail: fail}
	broker := "Apache Kafka"
	if embedded {
		broker = "embedded and throw-away; BROKER=kafka runs Apache Kafka"
	}
	fmt.Printf("   MySQL       %s\n   Kafka       %s (%s)\n   PostgreSQL  %s\n",
		p.MySQL.Addr, p.Kafka.Brokers[0], broker, p.Postgres.Addr)
	return p, nil
}

// startServices runs both binaries on the example files, changing only the ports and turning the page on.
func (p *pipeline) startServices(examples string) error {
	ports := strings.NewReplacer(
		"127.0.0.1:3306", p.MySQL.Addr,
		"127.0.0.1:9092", p.Kafka.Brokers[0],
		"127.0.0.1:5432", p.Postgres.Addr)
	for _, name := range serviceNames {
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
	cmd.Env = append(os.Environ(), "MYSQL_PASSWORD="+p.MySQL.SourcePassword, "PG_PASSWORD="+p.Postgres.SinkPassword)
	return cmd
}

func (p *pipeline) startService(name string) error {
	started, err := stack.StartService(p.command(name), p.path(name+".log"))
	if err != nil {
		return err
	}
	s := &service{Service: started}
	p.services[name] = s
	go func() {
		if <-s.Done(); !s.stopping.Load() {
			p.fail(s.Explain(fmt.Errorf("%s %w", name, errServiceExited)))
		}
	}()
	return nil
}

// stopService leaves alone a service that has exited, which was reported then.
func (p *pipeline) stopService(name string) error {
	s := p.services[name]
	if s == nil || s.Exited() {
		return nil
	}
	s.stopping.Store(true)
	if err := s.Stop(drainTimeout); err != nil {
		return s.Explain(fmt.Errorf("stop %s: %w", name, err))
	}
	return nil
}

// restartApply adds a line to apply's file, whose last section is target.
func (p *pipeline) restartApply(line string) error {
	if err := p.stopService("apply"); err != nil {
		return err
	}
	text, err := os.ReadFile(p.path("apply.yaml"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(p.path("apply.yaml"), append(text, line...), 0o600); err != nil {
		return err
	}
	return p.startService("apply")
}

// page returns the address of capture's live page, which shows the whole job.
func (p *pipeline) page() (string, error) { return p.services["capture"].PageURL() }

func (p *pipeline) path(name string) string { return filepath.Join(p.dir.Path, name) }

// explain adds the services' logs to err, because stop deletes them.
func (p *pipeline) explain(err error) error {
	for _, s := range p.services {
		err = s.Explain(err)
	}
	return err
}

// printHowToConnect puts the passwords in a private file, to keep them off the screen.
func (p *pipeline) printHowToConnect() error {
	env := p.path("env")
	exports := fmt.Sprintf("export MYSQL_PASSWORD=%s PG_PASSWORD=%s PGPASSWORD=%[2]s PG_ADMIN_PASSWORD=%s\n",
		p.MySQL.SourcePassword, p.Postgres.SinkPassword, p.Postgres.AdminPassword)
	if err := os.WriteFile(env, []byte(exports), 0o600); err != nil {
		return err
	}
	fmt.Printf("   Source  %s -h 127.0.0.1 -P %d -u root %s\n", filepath.Join(p.MySQL.BinDir, "mysql"), p.MySQL.Port, sourceDB)
	psql := fmt.Sprintf("%s -h 127.0.0.1 -p %d", filepath.Join(p.Postgres.BinDir, "psql"), p.Postgres.Port)
	fmt.Printf("   Target  . %s && %s -U %s %s\n", env, psql, stack.SinkUser, targetDB)
	fmt.Printf("   Admin   . %s && PGPASSWORD=$PG_ADMIN_PASSWORD %s -U %s %s\n", env, psql, stack.PostgresAdmin, targetDB)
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
	for _, name := range serviceNames {
		errs = append(errs, p.stopService(name))
	}
	return errors.Join(append(errs, p.Servers.Stop(), p.dir.Remove())...)
}
