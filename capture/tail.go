package main

import (
	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/capture/internal/tail"
	"github.com/millrace-cdc/millrace/pkg/config"
)

func tailCommand(c *Config, configured configurer) *cobra.Command {
	command := &cobra.Command{
		Use:               "tail DB.TABLE",
		Short:             "Print a table's envelopes as JSON lines, whatever the format",
		Long:              "Tail prints the last envelopes of a table's topic, and then new ones until Ctrl-C. Tombstones are left out.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completion(c, configured, capturedNames),
	}
	var options tail.Options
	command.Flags().IntVarP(&options.Last, "lines", "n", 10, "begin with the last `N` envelopes")
	command.Flags().BoolVar(&options.All, "from-beginning", false, "begin with all that the topic has")
	command.Flags().BoolVarP(&options.Follow, "follow", "f", true, "go on with new ones; --follow=false ends at the end of the topic")
	command.RunE = configured(func(_ *cobra.Command, args []string) error {
		if err := config.Between("--lines", options.Last, 0, 100_000); err != nil {
			return config.Errorf("%w, or --from-beginning", err)
		}
		err := tail.Print(command.Context(), c.Kafka.Kafka, c.Name, args[0], options, command.OutOrStdout())
		if command.Context().Err() != nil {
			return nil
		}
		return err
	})
	return command
}
