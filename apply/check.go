package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/apply/internal/catchup"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// occasion is why the prerequisites are checked.
type occasion int

const (
	byCommand occasion = iota
	atStart            // at which the job need not exist yet
)

// checkAll connects, and returns every finding.
func checkAll(ctx context.Context, c *Config, why occasion) (list check.List) {
	layouts, err := catchup.Layouts(ctx, c.Kafka.Kafka, c.Name)
	if !errors.Is(err, kafka.ErrNoTopic) {
		list.Try("Kafka", fmt.Sprintf("the job %s has %d tables", c.Name, len(layouts)), err)
	} else if why == byCommand && c.Input == FromCapture {
		list.Advise(false, "Kafka", "no job "+c.Name, "one that has run, for its tables to be checked", "start capture, with the same name and brokers")
	}
	if c.Input == FromDebezium && c.Kafka.Registry.Enabled() {
		client, err := c.registry()
		if err == nil {
			err = client.Ping(ctx)
		}
		list.Try("schema registry", "it answers", err)
	}
	conn, err := c.target().Connect(ctx)
	if list.Try("target", c.Target.URL.String(), err) {
		defer conn.Close()
		conn.Check(ctx, &list, layouts)
	}
	return list
}
