package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/apply/internal/deadletter"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

func dlqCommand(c *Config, configured configurer) *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "Show each row that the target refused, and why", Args: cobra.NoArgs}
	output := service.NewOutput(list)
	list.RunE = configured(func(*cobra.Command, []string) error {
		all, err := c.deadLetters().List(list.Context())
		if err != nil {
			return err
		}
		for _, letter := range all {
			letter.Repair = nil // it is for capture, not for a reader
		}
		return output.Show(append(letters{}, all...)) // in JSON, none is [] and not null
	})
	replay := &cobra.Command{
		Use:   "replay [DB.TABLE...]",
		Short: "Send the refused rows through the pipeline again",
		Long: `Replay has capture read each refused row again, as the source has it now, so it never
overwrites a newer row. It waits for the outcome, and exits with 1 if a row is refused again.`,
		RunE: configured(func(command *cobra.Command, tables []string) error {
			return replay(command.Context(), c, tables, command.OutOrStdout())
		}),
	}
	command := &cobra.Command{Use: "dlq", Short: "List and replay dead letters: the rows that the target refused", Args: cobra.NoArgs}
	command.RunE = func(*cobra.Command, []string) error { return config.Errorf("dlq takes list or replay") }
	command.AddCommand(list, replay)
	return command
}

type letters []*deadletter.Letter

func (all letters) Print(out io.Writer) {
	service.Line(out, "TIME", "TABLE", "KEY", "CAUSE")
	for _, l := range all {
		service.Line(out, service.Moment(l.Time), l.Table.String(), l.Key, l.Cause)
	}
}

// replay has capture send the rows of some tables' letters again, or of all, and waits for the outcome.
func replay(ctx context.Context, c *Config, tables []string, out io.Writer) error {
	box := c.deadLetters()
	wanted := func() ([]*deadletter.Letter, error) {
		all, err := box.List(ctx)
		return slices.DeleteFunc(all, func(l *deadletter.Letter) bool { return len(tables) > 0 && !slices.Contains(tables, l.Table.String()) }), err
	}
	before, err := wanted()
	if err != nil {
		return err
	}
	if len(before) == 0 {
		fmt.Fprintln(out, "There are no such dead letters.")
		return nil
	}
	link, err := catchup.Open(ctx, c.Kafka.Kafka, c.target())
	if err != nil {
		return err
	}
	defer link.Close()
	// The letters are the only record of what the target lacks, so they stay unless capture is there to take over.
	if _, err := link.Sync(ctx); err != nil {
		return fmt.Errorf("%w, and it is capture that sends the rows again: start it; the letters stay", err)
	}
	if err := box.Replay(ctx, before); err != nil {
		return err
	}
	fmt.Fprintf(out, "Capture sends %d rows again.\n", len(before))
	if err := link.CatchUp(ctx); errors.Is(err, catchup.ErrNoApply) {
		fmt.Fprintln(out, "Apply is not running. It writes them when it starts.")
		return nil
	} else if err != nil {
		return err
	}
	if _, err := link.Sync(ctx); err != nil { // CatchUp is content with a capture that has stopped meanwhile
		return fmt.Errorf("%w; it sends the rest when it starts", err)
	}
	after, err := wanted()
	if err != nil {
		return err
	}
	if len(after) > 0 {
		return fmt.Errorf("the target refuses %d rows still: see `apply dlq list`", len(after))
	}
	fmt.Fprintln(out, "The target has taken them.")
	return nil
}
