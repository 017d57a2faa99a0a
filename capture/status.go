package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/capture/internal/backlog"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

func statusCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the job's state, position, snapshot progress and lag",
		Long:  "Status asks only Kafka and MySQL, so it works for a stopped job too. Lag is what the binlog holds past the job's position.",
		Args:  cobra.NoArgs,
	}
	output := service.NewOutput(command)
	command.RunE = configured(func(*cobra.Command, []string) error {
		summary, err := summarize(command.Context(), c, c.Name)
		if err != nil {
			return err
		}
		return output.Show(summary)
	})
	return command
}

func jobsCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{Use: "jobs", Short: "List the jobs on these brokers", Args: cobra.NoArgs}
	output := service.NewOutput(command)
	command.RunE = configured(func(*cobra.Command, []string) error {
		client, err := kafka.Connect(command.Context(), c.Kafka.Kafka)
		if err != nil {
			return err
		}
		defer client.Close()
		jobs, err := status.Jobs(command.Context(), client)
		all := make(status.Summaries, len(jobs))
		var group errgroup.Group
		group.SetLimit(8)
		for i, job := range jobs {
			group.Go(func() error {
				var err error
				if all[i], err = summarize(command.Context(), c, job); err != nil {
					all[i] = &status.Summary{Name: job, State: "unknown", Cause: err.Error()}
				}
				return command.Context().Err()
			})
		}
		if err = cmp.Or(err, group.Wait()); err != nil {
			return err
		}
		return output.Show(all)
	})
	return command
}

// summarize tells of a job on the configuration's brokers. Its lag is measured if it has the configuration's source too.
func summarize(ctx context.Context, c *Config, job string) (*status.Summary, error) {
	pipeline, err := status.Read(ctx, c.Kafka.Kafka, job)
	if err != nil {
		return nil, err
	}
	stored, err := state.Read(ctx, c.Kafka.Kafka, job)
	if errors.Is(err, kafka.ErrNoTopic) || err == nil && stored.Job == nil { // it has never passed its checks
		return status.Summarize(job, pipeline.Captures()), nil
	} else if err != nil {
		return nil, err
	}
	report := cmp.Or(pipeline.Capture(), &status.Report{Job: job, State: status.Stopped, Started: time.Now()})
	behind, unmeasured := measure(ctx, c, stored, report)
	s := status.Summarize(job, pipeline.Captures()) // after measure, which can correct the report
	s.Position, s.GTIDs = stored.Job.Position.String(), gtidsOf(stored.Job.Position)
	if unmeasured != nil {
		s.LagSeconds, s.LagRows = report.Lag(time.Now()).Seconds(), nil
		s.LagNote = "at most, since the binlog cannot be measured: " + control.WithRepair(unmeasured).Error()
	} else {
		s.LagSeconds, s.LagRows = status.Seconds(behind.Since), &behind.Rows
		if behind.Estimated {
			s.LagNote = "rows are estimated"
		}
	}
	if stop := stored.Job.Stop; stop != nil && stop.At != "" {
		s.Notes = append(s.Notes, "the job stops at "+stop.At)
	}
	s.Tables = append(s.Tables, tableLags(stored, report, behind)...)
	return s, nil
}

func tableLags(stored *state.State, report *status.Report, behind backlog.Backlog) (tables []status.TableLag) {
	secondsLeft := map[string]int64{}
	for _, t := range report.Tables {
		secondsLeft[t.Name] = t.SecondsLeft
	}
	for _, t := range stored.Present() {
		share := behind.Tables[t.Name]
		table := status.TableLag{Table: t.Status(), LagRows: share.Rows, LagSeconds: status.Seconds(share.Since)}
		if t.Phase == state.Loading && !report.State.Ended() {
			table.SecondsLeft = secondsLeft[table.Name]
		}
		tables = append(tables, table)
	}
	return tables
}

// gtidsOf is empty for a server without GTIDs.
func gtidsOf(p source.Position) string { return *cmp.Or(p.GTIDs, new(string)) }

// measure reads the binlog. It also corrects the report of a capture that has died too recently for its silence to show.
func measure(ctx context.Context, c *Config, stored *state.State, report *status.Report) (backlog.Backlog, error) {
	if report.Job != c.Name && report.Server != c.addresses()[0].Host {
		return backlog.Backlog{}, errors.New("the job has another source")
	}
	server, conn, err := c.openSource(ctx)
	if err != nil {
		return backlog.Backlog{}, err
	}
	defer conn.Close()
	if running := report.State == status.Streaming || report.State == status.Snapshotting; running && server.UUID == stored.Job.Position.Server {
		if leased, err := source.Leased(conn, report.Job); err == nil && !leased {
			report.Died()
		}
	}
	return backlog.Measure(ctx, server, conn, stored, func(name schema.Name) bool { return report.Job == c.Name && c.matches(name) })
}

func capturedNames(ctx context.Context, c *Config) (names []string, err error) {
	stored, err := state.Read(ctx, c.Kafka.Kafka, c.Name)
	if err != nil {
		return nil, err
	}
	for _, t := range stored.Present() {
		names = append(names, t.Name.String())
	}
	return names, nil
}
