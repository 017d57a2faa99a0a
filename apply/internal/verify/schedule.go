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
	for pause := time.Second; service.Sleep(ctx, pause); {
		wait, err := s.untilTurn(ctx)
		if pause = max(wait, min(s.Every/4, lookInterval), time.Second); err != nil {
			slog.Debug("cannot tell whether verify is due", "cause", err.Error()) // the data path tells of Kafka's faults
		} else if wait == 0 {
			s.run(ctx)
		}
	}
}

// untilTurn returns 0 if this member is to verify now.
func (s *Schedule) untilTurn(ctx context.Context) (time.Duration, error) {
	const notNow = time.Nanosecond
	pipeline, err := status.Read(ctx, s.Kafka, s.Job)
	if err != nil {
		return notNow, err
	}
	if last := pipeline.Verification(s.Group); last != nil {
		pause := s.Every
		if last.Error != "" {
			pause = min(pause, retryAfter)
		}
		if wait := time.Until(last.Finished.Add(pause)); wait > 0 {
			return min(wait, s.Every), nil
		}
	}
	if capture := pipeline.Capture(); capture == nil || capture.State != status.Streaming {
		return notNow, nil
	}
	// The turn is with the member that the topic names last, while that runs. One that names itself acts on it at its next look.
	key := "verifier/" + s.Group
	latest, err := kafka.Latest(ctx, s.Kafka, status.Topic(s.Job))
	holder := string(latest[key])
	switch {
	case err == nil && holder == s.Member:
		return 0, nil
	case err == nil && !slices.ContainsFunc(pipeline.Members(s.Group), func(m *status.Report) bool { return m.Run == holder && !m.State.Ended() }):
		err = kafka.Put(ctx, s.Kafka, &kgo.Record{Topic: status.Topic(s.Job), Key: []byte(key), Value: []byte(s.Member)})
	}
	return notNow, err
}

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
	// Without it, the next run would be due at once.
	if err := service.Retry(ctx, func() error { return v.Store(ctx, s.Kafka, s.Job) }); err != nil {
		slog.Warn("cannot store the outcome of verify", "cause", err.Error())
		service.Sleep(ctx, s.Every)
	} else if v.Error == "" {
		slog.Info("verified", "tables", v.Tables, "rows", v.Rows, "differences", v.Differences, "repaired", v.Repaired, "unjudged", v.Unjudged)
	}
}
