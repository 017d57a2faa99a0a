package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/schema"
)

// resync asks the job to snapshot tables again.
func resync(ctx context.Context, c *Config, wanted []string, out io.Writer) error {
	_, conn, err := source.Open(ctx, c.Source.URL)
	if err != nil {
		return err
	}
	defer conn.Close()
	tables, err := conn.Tables()
	if err != nil {
		return err
	}
	var request publish.Request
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
	if err := publish.Send(ctx, c.Name, c.Kafka.Kafka, request); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Asked the job %s to resync %v. Its log says \"snapshot finished\" for each.\n", c.Name, wanted)
	return err
}
