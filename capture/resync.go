package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

func resyncCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{
		Use:   "resync {DB.TABLE... | --all}",
		Short: "Snapshot tables again while the job runs",
		Long: `Resync has the job read tables again. Apply then makes each target equal to
what was read, and removes stale rows. A stopped job does so at its next start.`,
		ValidArgsFunction: completion(c, configured, capturedNames),
	}
	all := command.Flags().Bool("all", false, "every table, from the end of the binlog; this repairs any gap")
	command.RunE = configured(func(_ *cobra.Command, tables []string) error {
		return resync(command.Context(), c, tables, *all, command.OutOrStdout())
	})
	return command
}

// resync asks the job to snapshot tables again.
func resync(ctx context.Context, c *Config, wanted []string, all bool, out io.Writer) error {
	if all == (len(wanted) > 0) {
		return config.Errorf("resync takes the tables as db.table, or else --all")
	}
	var tables []schema.Name
	if !all {
		var err error
		if tables, err = listTables(ctx, c); err != nil {
			return err
		}
	}
	request := control.Request{All: all}
	for _, text := range wanted {
		i := slices.IndexFunc(tables, func(name schema.Name) bool { return name.String() == text })
		if i < 0 {
			var names []string
			for _, name := range tables {
				names = append(names, name.String())
			}
			return config.Errorf("MySQL has no table %s, and views are not captured: name it as db.table, in its own letter case; the nearest are %s",
				text, strings.Join(config.Nearest(text, names), ", "))
		}
		if !c.matches(tables[i]) {
			return config.Errorf("%s is not captured: add it to source.tables and send capture SIGHUP, which snapshots it", text)
		}
		request.Resync = append(request.Resync, tables[i])
	}
	if err := request.Send(ctx, c.Name, c.Kafka.Kafka); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "Asked the job %s to resync. Capture logs \"snapshot finished\" for each table; if it is stopped, start it.\n", c.Name)
	return err
}

func listTables(ctx context.Context, c *Config) ([]schema.Name, error) {
	_, conn, err := c.openSource(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return source.Tables(conn)
}
