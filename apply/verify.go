package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/millrace-cdc/millrace/apply/internal/verify"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

func verifyCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [DB.TABLE...]",
		Short: "Compare the target with the source, while writes go on",
		Long: `Verify compares every column of every row, and prints the table, key and columns of each row that is
missing, extra or different. Changes on their way do not count. It exits with 1 if a difference is left,
or if a table could not be compared.`,
	}
	output := service.NewOutput(command)
	source := command.Flags().String("source", "", "capture's configuration `FILE`, in place of verify.source")
	repair := command.Flags().Bool("repair", false, "have capture send what differs again, wait for it, and compare again")
	command.RunE = configured(func(_ *cobra.Command, tables []string) error {
		ctx := command.Context()
		c.Verify.Source, c.Verify.Repair = cmp.Or(*source, c.Verify.Source), *repair
		run, err := c.verification()
		if err != nil {
			return err
		}
		run.Only = tables
		end := showVerifying(ctx, run, c.Log.Status.Duration)
		report, err := run.Do(ctx)
		end()
		if err != nil {
			return err
		}
		if err := output.Show(report); err != nil {
			return err
		}
		if len(tables) == 0 && len(c.Tables) == 0 { // a part says little about the group
			if err := report.Verification(c.group()).Store(ctx, c.Kafka.Kafka, c.Name); err != nil {
				return err
			}
		}
		if !report.Equal {
			return service.ErrReported
		}
		return nil
	})
	return command
}

// verification prepares a run. It reads capture's configuration.
func (c *Config) verification() (*verify.Run, error) {
	if c.Input == FromDebezium {
		return nil, config.Errorf("verify needs Millrace's capture, to tell changes on their way from differences: it does not work with input: debezium")
	}
	capture, err := verify.LoadCapture(c.Verify.Source, c.Name)
	if err != nil {
		return nil, err
	}
	return &verify.Run{Settings: c.Verify, Capture: capture, Kafka: c.Kafka.Kafka, Target: c.target(), Letters: c.deadLetters()}, nil
}

// scheduleVerify starts the schedule, if there is one. Each run reads capture's configuration anew.
func (c *Config) scheduleVerify(ctx context.Context, member string) error {
	if c.Verify.Every.Duration == 0 {
		return nil
	}
	if _, err := c.verification(); err != nil { // a wrong verify.source stops the start, not the first run
		return err
	}
	group := *c // the outcome is the group's, whichever tables this member takes
	group.Tables = nil
	schedule := &verify.Schedule{Every: c.Verify.Every.Duration, Kafka: c.Kafka.Kafka, Job: c.Name, Group: c.group(), Member: member}
	schedule.New = func() (*verify.Run, error) {
		run, err := group.verification()
		if err == nil {
			run.OnlyWritten = len(c.Tables) > 0
		}
		return run, err
	}
	go schedule.Keep(ctx)
	return nil
}

// showVerifying prints the progress: in place on a terminal, and otherwise a line at each interval. It returns its end.
func showVerifying(ctx context.Context, run *verify.Run, interval time.Duration) (end func()) {
	format, last := "%s\n", ""
	if term.IsTerminal(int(os.Stderr.Fd())) {
		format, last, interval = "\r\x1b[K%s", "\r\x1b[K", 200*time.Millisecond
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		service.Every(ctx, interval, func() {
			p := run.Progress()
			line := fmt.Sprintf("compared %d of about %d rows, %d of %d tables", p.Rows, p.Estimate, p.TablesDone, p.Tables)
			if p.Waiting {
				line += "; waiting for the target"
			}
			fmt.Fprintf(os.Stderr, format, line)
		})
		fmt.Fprint(os.Stderr, last)
	})
	return func() { cancel(); running.Wait() }
}
