package debezium

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Position returns the place at which a stopped connector would resume, as a value of source.startup.
// Where the connector's offset lies inside a transaction, that whole transaction is still to come.
func Position(ctx context.Context, settings config.Kafka, offsetsTopic, connector string) (string, error) {
	stored, err := readOffsets(ctx, settings, offsetsTopic)
	if err != nil {
		return "", err
	}
	var own [][]byte
	names := map[string]bool{}
	for key, value := range stored {
		// A key is ["connector", {"server": "topic prefix"}].
		var parts []json.RawMessage
		var name string
		if json.Unmarshal([]byte(key), &parts) != nil || len(parts) != 2 || json.Unmarshal(parts[0], &name) != nil {
			continue
		}
		names[name] = true
		if name == connector {
			own = append(own, value)
		}
	}
	if len(own) == 0 {
		return "", fmt.Errorf("%s has no offset of a connector named %q, only of %.100q: check source.take_over", offsetsTopic, connector, slices.Sorted(maps.Keys(names)))
	}
	if len(own) > 1 {
		return "", fmt.Errorf("%s has offsets of the connector %q under several topic prefixes: remove the unused ones with PATCH /connectors/NAME/offsets", offsetsTopic, connector)
	}
	position, err := startupOf(own[0])
	if err != nil {
		return "", fmt.Errorf("the connector %q %w", connector, err)
	}
	return position, nil
}

func readOffsets(ctx context.Context, settings config.Kafka, topic string) (map[string][]byte, error) {
	client, err := kafka.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	found, err := kafka.Topics(ctx, client, topic)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no topic %s: set source.take_over.offsets_topic to the offset.storage.topic of Kafka Connect", topic)
	}
	starts, err := kafka.List(ctx, client, kafka.Starts, topic)
	if err != nil {
		return nil, err
	}
	ends, err := kafka.List(ctx, client, kafka.StableEnds, topic)
	if err != nil {
		return nil, err
	}
	var spans []kafka.Span
	for partition := range min(len(starts[topic]), len(ends[topic])) {
		spans = append(spans, kafka.Span{Topic: topic, Partition: int32(partition), From: starts[topic][partition], To: ends[topic][partition]})
	}
	latest := map[string][]byte{}
	return latest, kafka.Read(ctx, settings, spans, func(record *kgo.Record) bool {
		kafka.Keep(latest, record)
		return true
	})
}

// Debezium's offset is the end of a transaction, or lies just after the GTID event that opens one. source.startup rounds
// a place inside a transaction up to its end, which in the second case would skip that transaction. stepBack is longer than
// any GTID event and shorter than any transaction, so in both cases the place that far back rounds up to the right one.
const stepBack = 110

// oneGTID matches a set of one interval. If that is one transaction, it is not trusted: Debezium stores
// the transaction that it is still reading when it knows no earlier one.
var oneGTID = regexp.MustCompile(`^[^,:]+:([0-9]+)(?:-([0-9]+))?$`)

// startupOf turns a connector's stored offset into a value of source.startup.
func startupOf(value []byte) (string, error) {
	var offset struct {
		File        string          `json:"file"`
		Pos         int64           `json:"pos"`
		GTIDs       string          `json:"gtids"`
		Snapshot    json.RawMessage `json:"snapshot"` // true, or the snapshot's kind
		Completed   bool            `json:"snapshot_completed"`
		Incremental string          `json:"incremental_snapshot_collections"`
	}
	if err := json.Unmarshal(value, &offset); err != nil || offset.File == "" {
		return "", errors.New("has no binlog position in its offset: name a Debezium MySQL connector")
	}
	began := isValue(offset.Snapshot) && string(bytes.Trim(offset.Snapshot, `"`)) != "false"
	if began && !offset.Completed || offset.Incremental != "" && offset.Incremental != "[]" {
		return "", errors.New("has not finished its snapshot: run it until it has, and has sent a later change or a heartbeat, then stop it")
	}
	single := oneGTID.FindStringSubmatch(offset.GTIDs)
	if strings.Contains(offset.GTIDs, ":") && (single == nil || single[2] != "" && single[2] != single[1]) {
		return offset.GTIDs, nil
	}
	const firstEvent = 4
	return fmt.Sprintf("%s:%d", offset.File, max(offset.Pos-stepBack, firstEvent)), nil
}
