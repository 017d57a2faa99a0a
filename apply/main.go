package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/daemon"
	"github.com/millrace-cdc/millrace/pkg/service"
)

func main() {
	settings := defaultConfig()
	root := &cobra.Command{
		Use:   "apply --config FILE",
		Short: "Write the changes that capture publishes to PostgreSQL",
		Long: `Apply discovers the tables of a capture job, creates st_<table> for each in
PostgreSQL, and keeps it equal to its source. Start more with the same
configuration to share the work. SIGTERM drains.

` + exampleConfig,
	}
	configured := service.Configure(root, &settings)
	untilCaughtUp := root.Flags().Bool("until-caught-up", false, "exit with 0 once the target has what the source has committed by now, or all that a stopped capture published")
	root.RunE = configured(func(command *cobra.Command, _ []string) error {
		return serve(command.Context(), &settings, *untilCaughtUp)
	})

	root.AddCommand(
		check.Command(configured, func(ctx context.Context) check.List { return checkAll(ctx, &settings, byCommand) }),
		statusCommand(&settings, configured),
		dlqCommand(&settings, configured),
		verifyCommand(&settings, configured),
		daemon.HealthCommand(configured, &settings.Monitor),
	)
	service.Main(root)
}

// configurer wraps an action, so that the configuration is loaded first.
type configurer = func(service.Action) service.Action

const exampleConfig = `A complete configuration:

  name: inventory
  kafka:
    brokers: [127.0.0.1:9092]
  target:
    url: postgres://st_user_sink:${env:PG_PASSWORD}@127.0.0.1:5432/sync_demo`
