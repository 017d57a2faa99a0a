package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

const (
	captureConfig = `name: %s
http: {listen: '127.0.0.1:0'}
source:
  url: %s
  tables: ['%s\..*']
kafka:
  brokers: [%s]
`
	applyConfig = `name: %s
http: {listen: '127.0.0.1:0'}
kafka:
  brokers: [%s]
  group: %s
target:
  url: %s
`
	// applyHeadStart lets apply connect before the clock starts, as a running deployment's would have.
	applyHeadStart = 300 * time.Millisecond
	stopGrace      = 30 * time.Second
)

// A job is one Millrace pipeline with its page and metrics on, and a target database of its own.
type job struct {
	rig      *rig
	scenario scenario
	name     string
	// topicPrefix is name, unless the job is apply alone, on topics that another has filled.
	topicPrefix    string
	target         *pgx.Conn
	capture, apply *stack.Service // nil while stopped
}

func (r *rig) newJob(s scenario) *job {
	name := r.newName()
	return &job{rig: r, scenario: s, name: name, topicPrefix: name}
}

func (j *job) applyAlone() bool { return j.topicPrefix != j.name }

func (j *job) path(file string) string { return filepath.Join(j.rig.dir.Path, j.name+"-"+file) }

func (j *job) create(ctx context.Context) (err error) {
	r := j.rig
	if err := r.Postgres.CreateDatabase(ctx, j.name); err != nil {
		return err
	}
	if j.target, err = pgx.Connect(ctx, r.Postgres.AdminURL(j.name)); err != nil {
		return err
	}
	brokers := strings.Join(r.Kafka.Brokers, ", ")
	captureYAML := fmt.Sprintf(captureConfig, j.name, r.MySQL.SourceURL(), sourceDB, brokers)
	if j.scenario.format != "" {
		captureYAML += "  format: " + j.scenario.format + "\n"
	}
	mode, url := j.scenario.mode, r.Postgres.SinkURL(j.name)
	if mode.registry {
		captureYAML += "  schema_registry: " + r.registryURL() + "\n"
	}
	if mode.mysql {
		if _, err := r.onSecond(ctx, "CREATE DATABASE "+j.name); err != nil {
			return err
		}
		url = "mysql://root@" + r.second.Addr + "/" + j.name
	}
	return errors.Join(
		os.WriteFile(j.path("capture.yaml"), []byte(captureYAML+mode.kafka+mode.capture), 0o600),
		os.WriteFile(j.path("apply.yaml"), []byte(fmt.Sprintf(applyConfig, j.topicPrefix, brokers, j.name, url)+mode.target+mode.apply), 0o600))
}

func (j *job) command(ctx context.Context, service string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(j.rig.opts.bin, service), append(args, "--config", j.path(service+".yaml"))...)
}

func (j *job) launch(service string) (*stack.Service, error) {
	s, err := stack.StartService(j.command(context.Background(), service), j.path(service+".log")) // only stop ends it
	if err == nil {
		go watch(s)
	}
	return s, err
}

// watch loads a service's page and metrics every two seconds until it exits, as a browser and Prometheus would.
func watch(s *stack.Service) {
	for {
		select {
		case <-s.Done():
			return
		case <-time.After(2 * time.Second):
		}
		page, err := s.PageURL()
		if err != nil {
			continue
		}
		for _, path := range []string{"/metrics", "/view.json"} {
			answer, err := http.Get(strings.TrimSuffix(page, "/") + path)
			if err != nil { // the service may be stopping
				continue
			}
			_, _ = io.Copy(io.Discard, answer.Body)
			_ = answer.Body.Close()
			if answer.StatusCode != http.StatusOK {
				log.Printf("%s answers %s", path, answer.Status)
			}
		}
	}
}

// start launches the services. The meter runs from the launch of the last one.
func (j *job) start(ctx context.Context, headStart time.Duration) (m meter, err error) {
	servers := j.rig.serverPIDs()
	if j.scenario.mode.mysql {
		servers[postgres] = j.rig.second.PID()
	}
	m = startMeter(servers)
	if j.apply, err = j.launch("apply"); err != nil {
		return m, err
	}
	if !j.applyAlone() {
		if err := sleep(ctx, headStart); err != nil {
			return m, err
		}
		m = startMeter(servers)
		if j.capture, err = j.launch("capture"); err != nil {
			return m, err
		}
		m.pids[capture] = j.capture.PID()
	}
	m.pids[apply] = j.apply.PID()
	return m, nil
}

// stop ends both services, and adds their logs to cause if there is one.
func (j *job) stop(cause error) error {
	for _, c := range []*stack.Service{j.capture, j.apply} {
		if c == nil {
			continue
		}
		if cause = errors.Join(cause, c.Stop(stopGrace)); cause != nil {
			cause = c.Explain(cause)
		}
	}
	j.capture, j.apply = nil, nil
	return cause
}

func (j *job) running() error {
	if j.applyAlone() {
		return running(j.apply)
	}
	return errors.Join(running(j.capture), running(j.apply))
}

func (j *job) snapshot(ctx context.Context, measured bool) (sample, error) {
	if err := j.create(ctx); err != nil {
		return sample{}, err
	}
	return j.catchUp(ctx, j.scenario.rows*len(j.scenario.tables), measured)
}

func (j *job) replay(ctx context.Context, b backlog) (sample, error) {
	if !j.scenario.mode.mysql {
		if _, err := j.target.Exec(ctx, vacuum(j.scenario.tables)); err != nil {
			return sample{}, err
		}
	}
	return j.catchUp(ctx, b.changes()*len(j.scenario.tables), true)
}

func (j *job) discard(ctx context.Context) error {
	if j.target == nil {
		return nil
	}
	if j.scenario.mode.mysql {
		if _, err := j.rig.onSecond(ctx, "DROP DATABASE "+j.name); err != nil {
			return err
		}
	}
	return errors.Join(j.target.Close(ctx), j.rig.dropTarget(ctx, j.name), j.rig.dropTopics(ctx, j.name))
}

// vacuum does what autovacuum would have done to the targets by the time that a backlog arrives.
func vacuum(tables []table) string {
	targets := make([]string, len(tables))
	for i, t := range tables {
		targets[i] = t.target()
	}
	return "VACUUM (ANALYZE) " + strings.Join(targets, ", ")
}
