package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

func savepointCommand(c *Config, configured configurer) *cobra.Command {
	take := &cobra.Command{
		Use:   "savepoint NAME",
		Short: "Name the job's position, to resume from it later",
		Long: `Savepoint names the position that the job has published up to, whether it runs or not.
"capture --from-savepoint NAME" goes on from there, for as long as MySQL keeps that binlog.`,
		RunE: configured(func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return config.Errorf("savepoint takes a new NAME, or list, or delete NAME")
			}
			if err := c.savepoints().CheckFree(command.Context(), args[0]); err != nil {
				return err
			}
			return takeSavepoint(command, c, args[0])
		}),
	}
	list := &cobra.Command{Use: "list", Short: "List the savepoints", Args: cobra.NoArgs}
	output := service.NewOutput(list)
	list.RunE = configured(func(*cobra.Command, []string) error {
		points, err := c.savepoints().List(list.Context())
		if err != nil {
			return err
		}
		all := savepoints{}
		for _, p := range points {
			all = append(all, savepointLine{p.Name, p.Time, p.Position.String(), gtidsOf(p.Position)})
		}
		return output.Show(all)
	})
	take.AddCommand(list, &cobra.Command{
		Use: "delete NAME", Short: "Delete a savepoint", Args: cobra.ExactArgs(1), ValidArgsFunction: completion(c, configured, savepointNames),
		RunE: configured(func(command *cobra.Command, args []string) error {
			err := c.savepoints().Delete(command.Context(), args[0])
			if err == nil {
				fmt.Fprintf(command.OutOrStdout(), "Deleted the savepoint %s.\n", args[0])
			}
			return err
		}),
	})
	return take
}

func takeSavepoint(command *cobra.Command, c *Config, name string) error {
	point, err := c.savepoints().Take(command.Context(), name)
	if err == nil {
		fmt.Fprintf(command.OutOrStdout(), "The savepoint %s is at %s.\n", name, point.Position)
	}
	return err
}

type savepointLine struct {
	Name     string    `json:"name"`
	Time     time.Time `json:"time"`
	Position string    `json:"position"`
	GTIDs    string    `json:"gtids,omitempty"`
}

type savepoints []savepointLine

func (all savepoints) Print(out io.Writer) {
	service.Line(out, "SAVEPOINT", "TAKEN", "POSITION", "GTIDS")
	for _, p := range all {
		service.Line(out, p.Name, service.Moment(p.Time), p.Position, cmp.Or(p.GTIDs, "-"))
	}
}

func savepointNames(ctx context.Context, c *Config) (names []string, err error) {
	points, err := c.savepoints().List(ctx)
	for _, point := range points {
		names = append(names, point.Name)
	}
	return names, err
}
