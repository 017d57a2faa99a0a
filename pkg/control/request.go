package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/schema"
)

// RequestTopic returns the topic through which requests reach capture.
func RequestTopic(job string) string { return job + "-millrace-requests" }

// Request asks capture to snapshot tables again. It waits in Kafka if capture is stopped.
type Request struct {
	Version int           `json:"version"`
	Resync  []schema.Name `json:"resync,omitempty"`
	// All asks for every table, after a Restart barrier. It repairs any gap.
	All bool `json:"all,omitempty"`
}

// Send stores a request for a job.
func (r Request) Send(ctx context.Context, job string, settings config.Kafka) error {
	r.Version = Version
	value, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return kafka.Put(ctx, settings, &kgo.Record{Topic: RequestTopic(job), Value: value})
}

// ErrGap means that changes are lost to a service, so that only a new snapshot makes the target right.
var ErrGap = errors.New("there is a gap")

// OnGap says what a service does about ErrGap.
type OnGap string

// The choices.
const (
	StopOnGap   OnGap = "stop"
	ResyncOnGap OnGap = "resync"
)

// UnmarshalText parses the choice.
func (o *OnGap) UnmarshalText(text []byte) error {
	return config.Choose(o, text, StopOnGap, ResyncOnGap)
}

// WithRepair adds the remedy to a gap, and leaves any other error as it is.
func WithRepair(err error) error {
	if errors.Is(err, ErrGap) {
		return fmt.Errorf("%w. To repair it, run `capture resync --all --config capture.yaml` and start again; on_gap: resync does that by itself", err)
	}
	return err
}
