package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

func statusCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the group's state, and how far each target is behind",
		Long:  "Status asks only Kafka and the target, so it works for a stopped job too. Lag is what the topics hold past the target's marks.",
		Args:  cobra.NoArgs,
	}
	output := service.NewOutput(command)
	command.RunE = configured(func(*cobra.Command, []string) error {
		summary, err := summarize(command.Context(), c)
		if err != nil {
			return err
		}
		return output.Show(summary)
	})
	return command
}

func summarize(ctx context.Context, c *Config) (*status.Summary, error) {
	pipeline, err := status.Read(ctx, c.Kafka.Kafka, c.Name)
	if err != nil {
		return nil, err
	}
	s := status.Summarize(c.Name, pipeline.Members(c.group()))
	s.Group, s.Verify = c.group(), pipeline.Verification(c.group())
	backlogs, err := measure(ctx, c)
	if err != nil {
		s.LagSeconds, s.LagNote = pipeline.Lag(s.Group).Seconds(), "by the last reports, since the target cannot be measured: "+err.Error()
		return s, nil
	}
	capture := pipeline.Capture()
	if unfinished := addTables(s, backlogs, capture); unfinished != nil {
		if s.State == status.Streaming {
			s.State = status.Snapshotting
		}
		if c.Target.Consistency == target.ByTransaction {
			s.Notes = append(s.Notes, "outside the guarantee of whole transactions, with the tables that share a cascading foreign key with them, until their snapshots finish: "+check.Some(unfinished))
		}
	}
	if capture != nil {
		s.Position = capture.Position
		addCaptureLag(s, capture)
	}
	letters, err := c.deadLetters().List(ctx)
	if err != nil && c.DeadLetters.Enabled { // where they are off, the ACLs need not allow the topic
		return nil, err
	}
	if len(letters) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%d rows are dead letters: see `apply dlq list`", len(letters)))
	}
	return s, nil
}

// addTables adds each table's phase and lag, and their totals. It returns the tables whose snapshots are not finished. capture may be nil.
func addTables(s *status.Summary, backlogs []*catchup.Backlog, capture *status.Report) (unfinished []string) {
	published := map[string]status.Table{}
	if capture != nil {
		for _, t := range capture.Tables {
			published[t.Name] = t
		}
	}
	var rows int64
	for _, b := range backlogs {
		table := tableLag(b, published[b.Name.String()])
		s.Tables = append(s.Tables, table)
		rows += b.Rows
		s.LagSeconds = max(s.LagSeconds, table.LagSeconds)
		if b.Estimated {
			s.LagNote = "rows are estimated"
		}
		if table.Phase != status.Live && table.Phase != "" {
			unfinished = append(unfinished, table.Name)
		}
	}
	s.LagRows = &rows
	return unfinished
}

// tableLag turns what capture reports of a table, if anything, into what holds for its target.
func tableLag(b *catchup.Backlog, published status.Table) status.TableLag {
	table := status.TableLag{Table: published, LagRows: b.Rows, LagSeconds: status.Seconds(b.Since)}
	table.Name, table.Topic, table.Out = b.Name.String(), b.Topic, 0
	if b.Table == nil {
		table.Phase = status.Waiting
		return table
	}
	table.Target = b.Table.Target.String()
	if b.Table.Staged {
		table.Phase = status.Resyncing
	} else if b.Snapshot && table.Phase == status.Live { // capture is done with it, and apply is not
		table.Phase = status.Loading
	}
	return table
}

// addCaptureLag counts what has not reached Kafka. Without capture, nobody knows what the source has done since its last report.
func addCaptureLag(s *status.Summary, capture *status.Report) {
	lag := capture.Lag(time.Now()).Round(time.Millisecond).Seconds()
	if capture.State != status.Streaming && capture.State != status.Snapshotting {
		s.LagSeconds = max(s.LagSeconds, lag)
		s.LagNote = fmt.Sprintf("capture is not streaming but %s, so the source may have more rows; `capture status` counts them", capture.State)
	} else if lag > 1 {
		s.LagSeconds, s.LagNote = max(s.LagSeconds, lag), fmt.Sprintf("capture is %.1f s behind; `capture status` counts its rows", lag)
	}
}

func measure(ctx context.Context, c *Config) ([]*catchup.Backlog, error) {
	link, err := catchup.Open(ctx, c.Kafka.Kafka, c.target())
	if err != nil {
		return nil, err
	}
	defer link.Close()
	return link.Backlogs(ctx)
}
