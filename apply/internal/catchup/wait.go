package catchup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// A service that a wait depends on is not running.
var (
	ErrNoCapture = errors.New("capture is not running")
	ErrNoApply   = errors.New("apply is not running")
)

const (
	// lookInterval is the time between two looks at the target.
	lookInterval = 50 * time.Millisecond
	// patience is the time between two looks at whether the service still runs.
	patience = 2 * time.Second
)

// Sync waits until capture has published everything that the source has committed by now, and every repair
// that was asked for. It returns the tables that wait for a snapshot or are in one, or ErrNoCapture.
func (l *Link) Sync(ctx context.Context) (unsettled []schema.Name, err error) {
	job, request := l.Conn.Job, control.Request{Sync: true}.Record(l.Conn.Job)
	cuts := control.CutTopic(job)
	if err := kafka.Require(ctx, l.Client, cuts); errors.Is(err, kafka.ErrNoTopic) {
		return nil, ErrNoCapture
	} else if err != nil {
		return nil, err
	}
	ends, err := kafka.List(ctx, l.Client, kafka.StableEnds, cuts)
	if err != nil {
		return nil, err
	}
	reader, err := kafka.Connect(ctx, l.Kafka, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{cuts: {0: kgo.NewOffset().At(ends[cuts][0])}}))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if err := l.Client.ProduceSync(ctx, request).FirstErr(); err != nil {
		return nil, fmt.Errorf("write to %s: %w", request.Topic, kafka.Classify(err))
	}
	for {
		if answer := awaitAnswer(ctx, reader, request.Offset); answer != nil {
			return answer.Unsettled, nil
		}
		pipeline, err := status.Read(ctx, l.Kafka, job)
		if err != nil {
			return nil, err
		}
		if capture := pipeline.Capture(); capture == nil || capture.State.Ended() {
			return nil, ErrNoCapture
		}
	}
}

// awaitAnswer returns the cut that answers the request at an offset, or nil once patience is up.
func awaitAnswer(ctx context.Context, reader *kgo.Client, request int64) *control.Cut {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		for record := range kafka.Poll(ctx, reader).RecordsAll() {
			var cut control.Cut
			if control.Unmarshal(record.Value, control.Version, &cut) == nil && cut.Answers > request {
				return &cut
			}
		}
	}
	return nil
}

// Await waits until the target has everything before a point. It returns ErrNoApply if no member is there to write it.
func (l *Link) Await(ctx context.Context, p *Point) error {
	for looked := time.Now(); ; {
		if reached, err := l.Reached(ctx, p); reached || err != nil {
			return err
		}
		if time.Since(looked) > patience {
			pipeline, err := status.Read(ctx, l.Kafka, l.Conn.Job)
			if err != nil {
				return err
			}
			if members := pipeline.Members(l.Conn.Group); len(members) == 0 || members[0].State.Ended() {
				return ErrNoApply
			}
			looked = time.Now()
		}
		if !service.Sleep(ctx, lookInterval) {
			return ctx.Err()
		}
	}
}
