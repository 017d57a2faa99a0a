package verify

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Schedule runs verify in one member of a group. Its clock is the last outcome in the status topic, so a restart leaves it alone.
type Schedule struct {
	Every      time.Duration
	Kafka      config.Kafka
	Job, Group string
	// Member is this process's status.Report.Run.
	Member string
	// New prepares a run.
	New func() (*Run, error)
}

const (
	// lookInterval is the longest time between two looks while a run is due.
	lookInterval = 10 * time.Second
	// retryAfter is the longest pause after a run that failed.
	retryAfter = 5 * time.Minute
)

// Keep follows the schedule until ctx ends.
func (s *Schedule) Keep(ctx context.Context) {
	shortest := max(min(s.Every/4, lookInterval), time.Second)
	for pause := time.Second; service.Sleep(ctx, pause); {
		wait, err := s.look(ctx)
		if err != nil {
			slog.Debug("cannot tell whether verify is due", "cause", err.Error()) // the data path tells of Kafka's faults
		}
		pause = max(wait, shortest)
	}
}

// look verifies if a run is due and it is this member's turn. If none is due, it returns how long until one is.
func (s *Schedule) look(ctx context.Context) (wait time.Duration, err error) {
	pipeline, err := status.Read(ctx, s.Kafka, s.Job)
	if err != nil {
		return 0, err
	}
	if wait := s.untilDue(pipeline.Verification(s.Group)); wait > 0 {
		return wait, nil
	}
	if capture := pipeline.Capture(); capture == nil || capture.State != status.Streaming {
		return 0, nil
	}
	mine, err := s.claimTurn(ctx, pipeline.Members(s.Group))
	if mine {
		s.run(ctx)
	}
	return 0, err
}

func (s *Schedule) untilDue(last *status.Verification) time.Duration {
	if last == nil {
		return 0
	}
	pause := s.Every
	if last.Error != "" {
		pause = min(pause, retryAfter)
	}
	return min(time.Until(last.Finished.Add(pause)), s.Every) // it was timed by another machine's clock
}

// claimTurn reports whether the turn is this member's. It is with the member that the status topic names last, while that runs.
// Otherwise this one names itself. Others may do so at the same time, so it learns who won at its next look.
func (s *Schedule) claimTurn(ctx context.Context, members []*status.Report) (mine bool, err error) {
	topic, key := status.Topic(s.Job), "verifier/"+s.Group
	latest, err := kafka.Latest(ctx, s.Kafka, topic)
	if err != nil {
		return false, err
	}
	holder := string(latest[key])
	if holder == s.Member {
		return true, nil
	}
	if slices.ContainsFunc(members, func(m *status.Report) bool { return m.Run == holder && !m.State.Ended() }) {
		return false, nil
	}
	return false, kafka.Put(ctx, s.Kafka, &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(s.Member)})
}

// run verifies, and stores the outcome.
func (s *Schedule) run(ctx context.Context) {
	slog.Info("verifying")
	v := status.Verification{Group: s.Group, Started: time.Now()}
	run, err := s.New()
	var report *Report
	if err == nil {
		report, err = run.Do(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		v.Finished, v.Error = time.Now(), service.Public(err)
		slog.Warn("verify did not finish", "cause", err.Error())
	default:
		v = report.Verification(s.Group)
		for _, t := range report.Tables {
			if t.Count > 0 || t.Skipped != "" {
				slog.Warn("verify", "table", t.Table, "result", t.text())
			}
		}
	}
	// Without a stored outcome, the next run would be due at once.
	if err := service.Retry(ctx, func() error { return v.Store(ctx, s.Kafka, s.Job) }); err != nil {
		slog.Warn("cannot store the outcome of verify", "cause", err.Error())
		service.Sleep(ctx, s.Every)
	} else if v.Error == "" {
		slog.Info("verified", "tables", v.Tables, "rows", v.Rows, "differences", v.Differences, "repaired", v.Repaired, "unjudged", v.Unjudged)
	}
}
