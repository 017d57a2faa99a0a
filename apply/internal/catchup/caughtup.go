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
		if slices.ContainsFunc(unsettled, l.target.Takes) {
			continue
		}
		if err == nil {
			_, err = l.Sync(ctx) // see Sync
		}
		stopped := errors.Is(err, ErrNoCapture)
		if stopped {
			began, err = l.checkStop(ctx)
		}
		if err != nil {
			return err
		}
		p, err := l.Now(ctx)
		if err != nil {
			return err
		}
		if err := l.Await(ctx, p); err != nil {
			return err
		}
		// On its way there, apply may have asked for a resync. That takes another round.
		asked, err := l.resyncsAsked(ctx, began)
		if err != nil || asked == nil {
			return err
		}
		if stopped {
			return fmt.Errorf("%w: %s must be resynced; start capture", ErrShort, check.Some(asked))
		}
	}
	return ctx.Err()
}

// checkStop is for a capture that is not running. It returns when that stopped, and ErrShort if it left something half done.
func (l *Link) checkStop(ctx context.Context) (stopped time.Time, err error) {
	pipeline, err := l.reports(ctx)
	if err != nil {
		return stopped, err
	}
	capture := pipeline.Capture()
	if capture == nil { // Debezium may be the input
		return time.Now(), nil
	}
	short := func(what string) (time.Time, error) {
		return capture.Stopped, fmt.Errorf("%w: capture %s; start it", ErrShort, what)
	}
	if capture.State == status.Failed {
		return short("has failed: " + capture.Cause)
	}
	topics := []string{control.Topic(l.target.Job), control.CutTopic(l.target.Job)}
	for _, t := range capture.Tables {
		if len(l.target.Tables) > 0 && !l.target.Tables.Match(t.Name) {
			continue
		}
		if t.Phase != status.Live {
			return short("stopped before the snapshot of " + t.Name + " was finished")
		}
		topics = append(topics, t.Topic)
	}
	stable, ends, err := kafka.Bounds(ctx, l.client, topics...)
	if err != nil {
		return stopped, err
	}
	if open := ends.Above(stable); len(open) > 0 { // it may be committed elsewhere
		return short("has left a transaction open in " + check.Some(open.Topics()))
	}
	if l.target.Consistency != target.ByTransaction {
		return capture.Stopped, nil
	}
	last, err := l.lastCut(ctx)
	if err == nil && last.Partial {
		return short("stopped inside a transaction, or a replay")
	}
	return capture.Stopped, err
}

func (l *Link) lastCut(ctx context.Context) (last control.Cut, err error) {
	topic := control.CutTopic(l.target.Job)
	ends, err := kafka.List(ctx, l.client, kafka.StableEnds, topic)
	if err != nil {
		return last, err
	}
	_, err = kafka.Scan(ctx, l.kafka, topic, ends[topic][0]-control.RecentCuts, func(record *kgo.Record) {
		last = control.Cut{}
		_ = control.Unmarshal(record.Value, control.Version, &last) // a member that cannot read it says so
	})
	return last, err
}

// resyncsAsked returns the member's tables for which a resync was asked since a time. Apply asks for one where it cannot repeat a foreign-key action.
func (l *Link) resyncsAsked(ctx context.Context, since time.Time) (tables []string, err error) {
	_, err = kafka.Scan(ctx, l.kafka, control.RequestTopic(l.target.Job), 0, func(record *kgo.Record) {
		var request control.Request
		if record.Timestamp.Before(since.Truncate(time.Millisecond)) || control.Unmarshal(record.Value, control.Version, &request) != nil {
			return
		}
		for _, name := range request.Resync {
			if l.target.Takes(name) {
				tables = append(tables, name.String())
			}
		}
	})
	if errors.Is(err, kafka.ErrNoTopic) {
		return nil, nil
	}
	return tables, err
}
