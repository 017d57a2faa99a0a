package main

import (
	"context"
	"errors"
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
		var err error
		if tables, err = listTables(ctx, c); err != nil {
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

func listTables(ctx context.Context, c *Config) (_ []schema.Name, failures error) {
	for _, address := range c.addresses() {
		_, conn, err := source.Open(ctx, address)
		if err == nil {
			defer conn.Close()
			return source.Tables(conn)
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}
