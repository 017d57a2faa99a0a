package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/daemon"
	"github.com/millrace-cdc/millrace/pkg/service"
)

func main() {
	settings := defaultConfig()
	root := &cobra.Command{
		Use:   "capture --config FILE",
		Short: "Publish the rows and changes of MySQL tables to Kafka",
		Long: `Capture snapshots the MySQL tables that its configuration matches, follows the
binlog, and publishes every change once to Kafka, one topic per table.
Its state is in Kafka, so a restart goes on where it stopped. SIGTERM drains.
SIGHUP reloads source.tables and the snapshot's throttles.

` + exampleConfig,
	}
	configured := service.Configure(root, &settings)
	fromSavepoint := root.Flags().String("from-savepoint", "", "go on from the savepoint with this `NAME`, with no new snapshot")
	root.RunE = configured(func(command *cobra.Command, _ []string) error {
		return serve(command.Context(), &settings, service.ConfigPath(command), *fromSavepoint)
	})
	_ = root.RegisterFlagCompletionFunc("from-savepoint", completion(&settings, configured, savepointNames)) // fails only for an unknown flag

	root.AddCommand(check.Command(configured, func(ctx context.Context) check.List { return checkAll(ctx, &settings) }))
	for _, command := range []func(*Config, configurer) *cobra.Command{statusCommand, jobsCommand, tailCommand, resyncCommand, savepointCommand, stopCommand} {
		root.AddCommand(command(&settings, configured))
	}
	root.AddCommand(daemon.HealthCommand(configured, &settings.Monitor))
	service.Main(root)
}

// configurer wraps an action, so that the configuration is loaded first.
type configurer = func(service.Action) service.Action

// completion offers the names that the job has, if --config is on the line and Kafka answers in time.
func completion(c *Config, configured configurer, list func(context.Context, *Config) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = configured(func(*cobra.Command, []string) (err error) { // on failure, there is nothing to offer
			names, err = list(ctx, c)
			return err
		})(command, args)
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

const exampleConfig = `A complete configuration:

  name: inventory
  source:
    url: mysql://st_user_source:${env:MYSQL_PASSWORD}@127.0.0.1:3306
    tables: ['inventory\.(orders|customers|products)']
  kafka:
    brokers: [127.0.0.1:9092]`
