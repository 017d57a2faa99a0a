package catchup

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

func TestSyncTellsThatItMayNotReadTheCuts(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // turns a hang into a failure
	defer cancel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, control.CutTopic("job"), control.RequestTopic("job")))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		for _, asked := range request.(*kmsg.FetchRequest).Topics {
			response.Topics = append(response.Topics, kmsg.FetchResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID,
				Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code, PreferredReadReplica: -1}}})
		}
		return response, nil, true
	})
	link := &Link{kafka: config.Kafka{Brokers: cluster.ListenAddrs()}, target: &target.Target{Job: "job"}}
	if link.client, err = kafka.Connect(ctx, link.kafka, kafka.Plain...); err != nil {
		t.Fatal(err)
	}
	defer link.client.Close()
	if _, err := link.Sync(ctx); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Fatalf("got %v", err)
	}
}
