package catchup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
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
//
// A commit's markers reach its topics one by one, so a table's topic may not show that commit yet. All show it
// before capture's next one begins: a caller that goes on to read the topics' stable ends syncs twice.
func (l *Link) Sync(ctx context.Context) (unsettled []schema.Name, err error) {
	cuts := control.CutTopic(l.target.Job)
	if err := kafka.Require(ctx, l.client, cuts); errors.Is(err, kafka.ErrNoTopic) {
		return nil, ErrNoCapture
	} else if err != nil {
		return nil, err
	}
	ends, err := kafka.List(ctx, l.client, kafka.StableEnds, cuts)
	if err != nil {
		return nil, err
	}
	reader, err := kafka.Connect(ctx, l.kafka, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{cuts: {0: kgo.NewOffset().At(ends[cuts][0])}}))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	request := control.Request{Sync: true}.Record(l.target.Job)
	if err := l.client.ProduceSync(ctx, request).FirstErr(); err != nil {
		return nil, fmt.Errorf("write to %s: %w", request.Topic, kafka.Classify(err))
	}
	for {
		if answer, err := awaitAnswer(ctx, reader, request.Offset); err != nil {
			return nil, fmt.Errorf("read %s: %w", cuts, err)
		} else if answer != nil {
			return answer.Unsettled, nil
		}
		if runs, err := l.CaptureRuns(ctx); !runs {
			return nil, cmp.Or(err, ErrNoCapture)
		}
	}
}

// awaitAnswer returns the cut that answers the request at an offset, or nil once patience is up.
func awaitAnswer(ctx context.Context, reader *kgo.Client, request int64) (*control.Cut, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		fetches := kafka.Poll(ctx, reader)
		if err := kafka.Classify(fetches.Err()); err != nil && !service.IsPassing(err) {
			return nil, err
		}
		for record := range fetches.RecordsAll() {
			var cut control.Cut
			if control.Unmarshal(record.Value, control.Version, &cut) == nil && cut.Answers > request {
				return &cut, nil
			}
		}
	}
	return nil, nil
}

// CaptureRuns goes by capture's last report. That is quicker than to wait for a Sync that gets no answer.
func (l *Link) CaptureRuns(ctx context.Context) (bool, error) {
	pipeline, err := l.reports(ctx)
	if err != nil {
		return false, err
	}
	capture := pipeline.Capture()
	return capture != nil && !capture.State.Ended(), nil
}
