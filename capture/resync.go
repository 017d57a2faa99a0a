package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/schema"
)

// resync asks the job to snapshot tables again.
func resync(ctx context.Context, c *Config, wanted []string, all bool, out io.Writer) error {
	if all == (len(wanted) > 0) {
		return config.Errorf("resync takes the tables as db.table, or else --all")
	}
	var tables []schema.Name
	if !all {
		_, conn, err := source.Open(ctx, c.Source.URL)
		if err != nil {
			return err
		}
		defer conn.Close()
		if tables, err = conn.Tables(); err != nil {
			return err
		}
	}
	request := control.Request{All: all}
	for _, text := range wanted {
		i := slices.IndexFunc(tables, func(name schema.Name) bool { return name.String() == text })
		if i < 0 {
			return config.Errorf("MySQL has no table %s: name it as db.table, in its own letter case", text)
		}
		if !c.matches(tables[i]) {
			return config.Errorf("%s is not captured: add it to source.tables and restart, which snapshots it", text)
		}
		request.Resync = append(request.Resync, tables[i])
	}
	if err := request.Send(ctx, c.Name, c.Kafka.Kafka); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "Asked the job %s to resync. Capture logs \"snapshot finished\" for each table; if it is stopped, start it.\n", c.Name)
	return err
}
