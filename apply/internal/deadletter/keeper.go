package deadletter

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// keeper takes the refusals of one write.
type keeper struct {
	*Box
	// known holds the keys of the group's letters. It is nil before the first refusal.
	known    map[string]bool
	records  []*kgo.Record
	refusals []*target.Refusal
}

// Keeper returns the keeper for one write.
func (b *Box) Keeper() target.Keeper { return &keeper{Box: b} }

func (k *keeper) Add(ctx context.Context, r *target.Refusal) error {
	if k.known == nil {
		letters, err := k.List(ctx)
		if err != nil {
			return err
		}
		k.known = map[string]bool{}
		for _, l := range letters {
			k.known[l.key()] = true
		}
	}
	l := Letter{
		Version: version, Group: k.Group, Time: time.Now(),
		Table: r.Table.Shape.Name, Target: r.Table.Target.String(), Key: r.KeyText, Cause: r.Cause.Error(),
		Topic: r.Change.Topic, Partition: r.Change.Partition, Offset: r.Change.Offset,
		Repair: control.RepairOf(r.Table.Shape, []schema.Row{r.Key}).Repair,
	}
	k.known[l.key()] = true
	if len(k.known) > k.Limit {
		return r.Err(fmt.Sprintf("that is more dead letters than dead_letters.limit, %d: change the target so that it takes the rows, "+
			"start again and run `apply dlq replay`, or raise the limit", k.Limit))
	}
	text, err := json.Marshal(l)
	k.refusals = append(k.refusals, r)
	k.records = append(k.records, &kgo.Record{Topic: k.topic(), Key: []byte(l.key()), Value: r.Change.Value, Headers: []kgo.RecordHeader{{Key: header, Value: text}}})
	return err
}

func (k *keeper) Store(ctx context.Context) error {
	if len(k.records) == 0 {
		return nil
	}
	if err := kafka.Put(ctx, k.Kafka, k.records...); err != nil {
		return err
	}
	k.Stored.Add(int64(len(k.records)))
	for _, r := range k.refusals {
		err := r.Err("it is now a dead letter, which `apply dlq list` shows")
		slog.Warn(err.Error())
		k.Status.Event(status.ErrorEvent, r.Table.Shape.Name.String(), service.Public(err))
	}
	return nil
}
