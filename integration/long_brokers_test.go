//go:build long

package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

func TestLossOfOneBrokerInThree(t *testing.T) {
	const rows = 5000
	must(t, replaceKafka(t, stack.KafkaOptions{Nodes: 3}))
	j := newJob(t, gtid)
	j.capture.Kafka.Partitions = 6
	j.createFence()
	j.createLedger(rows, "PRIMARY KEY")
	j.createBag("bag")
	capture, apply := j.startSynced()
	writes := j.startLoad(churnWithBag(rows))
	j.awaitCopies()

	// Each broker has its turn, so the losses include both coordinators and the controller.
	for node := range kafka.Brokers {
		writes.awaitCommits(50)
		kafka.KillNode(node)
		lost := time.Now()
		j.awaitFence()
		t.Logf("changes flowed again %s after the loss of broker %d", since(lost), node+1)
		if node == 0 { // the first in kafka.brokers
			capture.mustNotResync("ledger", "bag")
			capture.kill()
			apply.kill()
			capture, apply = j.startCapture(), j.startApply()
			j.createItems("newer", 20)
			j.awaitEqual("newer")
		}
		must(t, kafka.RestartNode(t.Context(), node))
		j.awaitCopies()
	}
	writes.stop()
	j.settle()
	j.stopAll()
	capture.mustNotResync("ledger", "bag")
	j.auditLedger()
}

// awaitCopies waits until every partition in the cluster has all its copies in step, and wants three for the job's
// topics, of which two must confirm a write.
func (j *job) awaitCopies() {
	j.t.Helper()
	j.await("the brokers to be in step", func() error {
		topics, err := admin.ListTopicsWithInternal(j.t.Context())
		for _, topic := range topics {
			for _, p := range topic.Partitions {
				err = errors.Join(err, unless(len(p.ISR) == len(p.Replicas), "%s has %v of %v", p.Topic, p.ISR, p.Replicas))
			}
		}
		return err
	})
	topics, err := admin.ListTopics(j.t.Context())
	must(j.t, err)
	names := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, j.name) })
	described, err := admin.DescribeTopicConfigs(j.t.Context(), names...)
	must(j.t, err)
	if !slices.Contains(names, j.topic("ledger")) || len(described) != len(names) {
		j.t.Fatalf("got the settings of %d topics of %v", len(described), names)
	}
	for _, topic := range described {
		settings := map[string]string{}
		for _, setting := range topic.Configs {
			settings[setting.Key] = setting.MaybeValue()
		}
		if copies, confirming := topics[topic.Name].Partitions.NumReplicas(), settings["min.insync.replicas"]; copies != 3 || confirming != "2" {
			j.t.Errorf("%s has %d replicas and min.insync.replicas %s, want 3 and 2", topic.Name, copies, confirming)
		}
	}
}
