package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/integration/compare"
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
	marksInterval  = 20 * time.Millisecond
	// quietPeriod is how long the marks must stand still before the tables are compared. It is not counted.
	quietPeriod = 700 * time.Millisecond
	stopGrace   = 30 * time.Second
)

// A job is one Millrace pipeline with its page and metrics on, and a target database of its own.
type job struct {
	rig      *rig
	scenario scenario
	name     string
	// topicPrefix is name, unless the job is apply alone, on topics that another has filled.
	topicPrefix    string
	target         *pgx.Conn
	capture, apply *child // nil while stopped
}

func (r *rig) newJob(s scenario) *job {
	name := r.newName()
	return &job{rig: r, scenario: s, name: name, topicPrefix: name}
}

func (j *job) applyAlone() bool { return j.topicPrefix != j.name }

func (j *job) path(file string) string { return filepath.Join(j.rig.dir.Path, j.name+"-"+file) }

func (j *job) create(ctx context.Context) (err error) {
	r := j.rig
	if err := r.postgres.CreateDatabase(ctx, j.name); err != nil {
		return err
	}
	if j.target, err = pgx.Connect(ctx, r.postgres.AdminURL(j.name)); err != nil {
		return err
	}
	brokers := strings.Join(r.kafka.Brokers, ", ")
	captureYAML := fmt.Sprintf(captureConfig, j.name, r.mysql.SourceURL(), sourceDB, brokers)
	if j.scenario.format != "" {
		captureYAML += "  format: " + j.scenario.format + "\n"
	}
	mode, url := j.scenario.mode, r.postgres.SinkURL(j.name)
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

func (j *job) launch(service string) (*child, error) {
	program, err := filepath.Abs(filepath.Join(j.rig.opts.bin, service))
	if err != nil {
		return nil, err
	}
	c, err := startChild(j.path(service+".log"), program, "--config", j.path(service+".yaml"))
	if err == nil {
		go watch(c)
	}
	return c, err
}

// start launches the services. The meter runs from the launch of the last one.
func (j *job) start(ctx context.Context, headStart time.Duration) (m meter, err error) {
	servers := j.rig.servers()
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
		m.pids[capture] = j.capture.process.PID()
	}
	m.pids[apply] = j.apply.process.PID()
	return m, nil
}

// stop ends both services, and adds their logs to cause if there is one.
func (j *job) stop(cause error) error {
	for _, c := range []*child{j.capture, j.apply} {
		if c == nil {
			continue
		}
		if cause = errors.Join(cause, c.process.Stop(stopGrace)); cause != nil {
			cause = c.explain(cause)
		}
	}
	j.capture, j.apply = nil, nil
	return cause
}

func (j *job) running() error {
	if j.applyAlone() {
		return j.apply.running()
	}
	return errors.Join(j.capture.running(), j.apply.running())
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

func (j *job) catchUp(ctx context.Context, records int, verified bool) (s sample, err error) {
	before, err := j.marks(ctx)
	if err != nil {
		return s, err
	}
	if err := j.rig.settle(ctx); err != nil {
		return s, err
	}
	defer func() { err = j.stop(err) }()
	m, err := j.start(ctx, applyHeadStart)
	if err != nil {
		return s, err
	}
	least := before + int64(records)
	if !verified {
		s, _, err = j.awaitQuiet(ctx, m, least)
		return s, err
	}
	if s, err = j.awaitEqual(ctx, m, least); err != nil {
		return s, err
	}
	for _, service := range []stage{capture, apply} {
		if m.pids[service] == 0 {
			continue
		}
		if s.peakMB[service], err = peakMegabytes(m.pids[service]); err != nil {
			return s, err
		}
	}
	return s, nil
}

// awaitEqual returns the meter's reading at apply's last commit, once the target equals the source. A pause can look
// like the end; the run then goes on, and the comparison that it cost counts against it.
func (j *job) awaitEqual(ctx context.Context, m meter, least int64) (sample, error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		s, marks, err := j.awaitQuiet(ctx, m, least)
		if err != nil {
			return s, err
		}
		if err = j.verify(ctx); err == nil {
			var after int64
			if after, err = j.marks(ctx); err == nil && after != marks {
				err = fmt.Errorf("%w: apply was still writing", compare.ErrDifferent)
			}
		}
		if !errors.Is(err, compare.ErrDifferent) || attempt == attempts {
			return s, err
		}
		log.Printf("%s: apply paused before the end, so this run's time is too high", j.scenario.name)
		if err := sleep(ctx, time.Duration(attempt)*quietPeriod); err != nil {
			return s, err
		}
	}
}

func (j *job) verify(ctx context.Context) error {
	if j.scenario.mode.reshaped {
		return j.verifyItself(ctx)
	}
	return j.rig.verify(ctx, j.name, j.scenario.tables)
}

// awaitQuiet waits until the marks add up to least and stand still. Transaction markers and tombstones take offsets
// too, so reaching least does not show the end by itself.
func (j *job) awaitQuiet(ctx context.Context, m meter, least int64) (atLastMove sample, marks int64, err error) {
	marks = -1
	quiet := quietPeriod
	if j.scenario.mode == wholeTransactions { // one commit can take seconds
		quiet *= 5
	}
	for moved := time.Now(); ; {
		now, err := j.marks(ctx)
		if err = errors.Join(err, j.running()); err != nil {
			return atLastMove, marks, err
		}
		switch still := time.Since(moved); {
		case now != marks:
			marks, moved = now, time.Now()
			if marks >= least {
				atLastMove = m.read()
			}
		case marks >= least && still > quiet:
			return atLastMove, marks, nil
		case still > stallTimeout:
			return atLastMove, marks, fmt.Errorf("stalled with at least %d records to go", least-marks)
		}
		if err := sleep(ctx, marksInterval); err != nil {
			return atLastMove, marks, err
		}
	}
}

// marks sums the offsets that apply has reached in the table topics. It commits them with the rows, and they cost far
// less to read.
func (j *job) marks(ctx context.Context) (int64, error) {
	if j.scenario.mode.mysql {
		sum, err := j.rig.onSecond(ctx, "SELECT CAST(coalesce(sum(next_offset), 0) AS SIGNED) FROM "+j.name+".millrace_marks")
		if missing, ok := errors.AsType[*mysql.MyError](err); ok && missing.Code == mysql.ER_NO_SUCH_TABLE {
			return 0, nil
		}
		return sum, err
	}
	const undefinedTable = "42P01"
	var sum int64
	err := j.target.QueryRow(ctx, "SELECT coalesce(sum(next_offset), 0)::bigint FROM millrace_marks WHERE starts_with(topic, $1)",
		j.topicPrefix+"."+sourceDB+".").Scan(&sum)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == undefinedTable {
		return 0, nil
	}
	return sum, err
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
