package catchup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// ErrShort means that the target cannot catch up unless capture runs.
var ErrShort = errors.New("the target is not complete")

// CatchUp waits until the target has everything that the source has committed by now, and no snapshot is left.
// If capture is stopped, that is everything which it published, and ErrShort unless it stopped in good order.
func (l *Link) CatchUp(ctx context.Context) error {
	for ; ctx.Err() == nil; service.Sleep(ctx, 10*lookInterval) {
		began := time.Now()
		unsettled, err := l.Sync(ctx)
		if err == nil && !slices.ContainsFunc(unsettled, l.Conn.Takes) {
			_, err = l.Sync(ctx) // a commit shows in one topic after another, and in all before the next begins
		}
		stopped := errors.Is(err, ErrNoCapture)
		if stopped {
			began, err = l.checkStop(ctx)
		}
		if err != nil {
			return err
		}
		if slices.ContainsFunc(unsettled, l.Conn.Takes) {
			continue
		}
		p, err := l.Now(ctx)
		if err == nil {
			err = l.Await(ctx, p)
		}
		if err != nil {
			return err
		}
		switch asked, err := l.resyncsAsked(ctx, began); {
		case err != nil || asked == nil:
			return err
		case stopped:
			return fmt.Errorf("%w: %s must be resynced; start capture", ErrShort, check.Some(asked))
		}
	}
	return ctx.Err()
}

// checkStop returns when a capture that is not running stopped, unless it left something half done.
func (l *Link) checkStop(ctx context.Context) (time.Time, error) {
	pipeline, err := status.Read(ctx, l.Kafka, l.Conn.Job)
	capture := pipeline.Capture()
	if err != nil || capture == nil { // Debezium may be the input
		return time.Now(), err
	}
	var left string
	if i := slices.IndexFunc(capture.Tables, func(t status.Table) bool {
		return t.Phase != status.Live && (len(l.Conn.Tables) == 0 || l.Conn.Tables.Match(t.Name))
	}); i >= 0 {
		left = "stopped before the snapshot of " + capture.Tables[i].Name + " was finished"
	}
	if capture.State == status.Failed {
		left = "has failed: " + capture.Cause
	}
	if left == "" && l.Conn.Consistency == target.ByTransaction {
		name := control.CutTopic(l.Conn.Job)
		var last control.Cut
		ends, err := kafka.List(ctx, l.Client, kafka.StableEnds, name)
		if err == nil {
			_, err = kafka.Scan(ctx, l.Kafka, name, ends[name][0]-control.RecentCuts, func(record *kgo.Record) {
				last = control.Cut{}
				_ = control.Unmarshal(record.Value, control.Version, &last) // a member that cannot read it says so
			})
		}
		if err != nil {
			return capture.Stopped, err
		} else if last.Partial {
			left = "stopped inside a transaction, or a replay"
		}
	}
	if left != "" {
		return capture.Stopped, fmt.Errorf("%w: capture %s; start it", ErrShort, left)
	}
	return capture.Stopped, nil
}

// resyncsAsked returns the member's tables for which a resync was asked since a time. Apply asks for one where it cannot repeat a foreign-key action.
func (l *Link) resyncsAsked(ctx context.Context, since time.Time) (tables []string, err error) {
	_, err = kafka.Scan(ctx, l.Kafka, control.RequestTopic(l.Conn.Job), 0, func(record *kgo.Record) {
		var request control.Request
		if record.Timestamp.Before(since.Truncate(time.Millisecond)) || control.Unmarshal(record.Value, control.Version, &request) != nil {
			return
		}
		for _, name := range request.Resync {
			if l.Conn.Takes(name) {
				tables = append(tables, name.String())
			}
		}
	})
	if errors.Is(err, kafka.ErrNoTopic) {
		return nil, nil
	}
	return tables, err
}
