package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/integration/compare"
)

const (
	marksInterval = 20 * time.Millisecond
	// quietPeriod is how long the marks must stand still before the tables are compared. It is not counted.
	quietPeriod = 700 * time.Millisecond
)

// catchUp runs the services until that many more records have been applied, and stops them. The time counts only if
// verified is set, which has the target compared with the source.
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

// verifyItself runs apply verify.
func (j *job) verifyItself(ctx context.Context) error {
	out, err := j.command(ctx, "apply", "verify", "--source", j.path("capture.yaml")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: apply verify: %w\n%s", compare.ErrDifferent, err, out[max(0, len(out)-2000):])
	}
	return nil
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
