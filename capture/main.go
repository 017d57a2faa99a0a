// Capture turns a snapshot and the binlog of MySQL tables into Debezium-style
// envelopes in Kafka. run.go is its data path.
package main

import (
	"github.com/spf13/cobra"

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

` + exampleConfig,
		Args: cobra.NoArgs,
	}
	configured := service.Configure(root, &settings)
	root.RunE = configured(func(command *cobra.Command, _ []string) error { return serve(command.Context(), &settings) })
	var all bool
	resyncCommand := &cobra.Command{
		Use:   "resync {DB.TABLE... | --all}",
		Short: "Snapshot tables again while the job runs",
		Long: `Resync has the job read tables again. Apply then makes each target equal to
what was read, and removes stale rows. A stopped job does so at its next start.`,
		RunE: configured(func(command *cobra.Command, tables []string) error {
			return resync(command.Context(), &settings, tables, all, command.OutOrStdout())
		}),
	}
	resyncCommand.Flags().BoolVar(&all, "all", false, "every table, from the end of the binlog; this repairs any gap")
	root.AddCommand(resyncCommand)
	service.Main(root)
}

const exampleConfig = `A complete configuration:

  name: inventory
  source:
    url: mysql://st_user_source:${env:MYSQL_PASSWORD}@127.0.0.1:3306
    tables: ['inventory\.(orders|customers|products)']
  kafka:
    brokers: [127.0.0.1:9092]`
