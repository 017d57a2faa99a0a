package announce

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/registry"
)

// Settings is the kafka.debezium section of the configuration.
type Settings struct {
	SchemaChanges  bool            `koanf:"schema_changes"`
	Transactions   bool            `koanf:"transactions"`
	Truncates      bool            `koanf:"truncates"`
	HeartbeatEvery config.Duration `koanf:"heartbeat"`
}

// Announcer belongs to the sequencer's goroutine.
type Announcer struct {
	Settings
	// Each topic is nil unless it is on.
	heartbeats, transactions, schemaChanges *envelope.Side

	lastBeat time.Time
	// counts holds the envelopes of the current transaction so far. It is empty until its BEGIN is published.
	counts []state.Count
	// uncommitted are the statements of the current transaction, and waiting those of earlier ones, oldest first.
	uncommitted, waiting []*state.Statement
}

// Open creates the topics that are on, and registers their schemas if the encoding uses a registry.
func Open(ctx context.Context, settings Settings, job string, encoding envelope.Encoding, publisher *publish.Publisher, schemas *registry.Client) (*Announcer, error) {
	var failures error
	open := func(on bool, kind envelope.SideKind) *envelope.Side {
		if !on {
			return nil
		}
		side, registered := encoding.Side(kind, job), encoding
		err := publisher.Ensure(ctx, map[string]kafka.TopicSettings{side.Topic(): kafka.Expiring})
		if key, value := side.AvroSchemas(); encoding.Registry && err == nil {
			registered.KeyID, registered.ValueID, err = schemas.Register(ctx, side.Topic(), key, value)
		}
		failures = errors.Join(failures, err)
		return registered.Side(kind, job)
	}
	a := &Announcer{
		Settings:      settings,
		schemaChanges: open(settings.SchemaChanges, envelope.SchemaChanges),
		transactions:  open(settings.Transactions, envelope.Transactions),
		heartbeats:    open(settings.HeartbeatEvery.Duration > 0, envelope.Heartbeats),
	}
	return a, failures
}

// Heartbeat adds one, if it is due.
func (a *Announcer) Heartbeat(batch *publish.Batch) {
	if a.heartbeats != nil && time.Since(a.lastBeat) >= a.HeartbeatEvery.Duration {
		a.lastBeat = time.Now()
		key, value := a.heartbeats.Heartbeat(a.lastBeat.UnixMicro())
		batch.AddSide(a.heartbeats.Topic(), key, value)
	}
}
