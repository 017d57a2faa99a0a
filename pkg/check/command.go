package check

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// timeout bounds a check, for a server that takes a connection and says nothing.
const timeout = time.Minute

// Command returns the check command. It exits with 1 if there is a problem.
func Command(configured func(service.Action) service.Action, find func(context.Context) List) *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Check every prerequisite, and say how to fix each failure",
		Long:  "Check reports every problem at once, and changes nothing. The service runs the same checks when it starts.",
		Args:  cobra.NoArgs,
	}
	output := service.NewOutput(command)
	command.RunE = configured(func(*cobra.Command, []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), timeout)
		defer cancel()
		list := find(ctx)
		if err := output.Show(list); err != nil || list.Err() == nil {
			return err
		}
		return service.ErrReported
	})
	return command
}
