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

// Apache Kafka 4.3 can lose the markers of the transactions that a crash interrupts. Several jobs make that likely,
// and those whose capture has just been killed have a transaction to abort.
func TestBrokerCrashesDuringCommits(t *testing.T) {
	const jobs, crashes, rows = 8, 15, 500
	must(t, replaceKafka(t, stack.KafkaOptions{}))
	var all []*job
	var captures []*service
	var loads []*load
	for range jobs {
		j := newJob(t, gtid)
		j.capture.Kafka.Partitions = 3
		j.createFence()
		j.createLedger(rows, "PRIMARY KEY")
		j.createBag("bag")
		capture, _ := j.startSynced()
		all, captures = append(all, j), append(captures, capture)
	}
	for _, j := range all {
		loads = append(loads, j.startLoad(churnWithBag(rows)))
	}
	for range crashes {
		for _, j := range all {
			j.awaitFence()
		}
		for i, j := range all[:jobs/2] {
			captures[i].kill()
			captures[i] = j.startCapture()
		}
		captures[0].awaitStreaming()
		must(t, kafka.Restart(t.Context()))
	}
	for _, writes := range loads {
		writes.stop()
	}
	mended := 0
	for _, j := range all {
		j.settle()
		j.stopAll()
		j.auditLedger()
		for _, s := range j.services {
			s.mustNotResync("ledger", "bag")
			mended += strings.Count(s.output(), "that Kafka has left open")
		}
	}
	t.Logf("after %d crashes, %d jobs ended %d transactions that Kafka had left open", crashes, jobs, mended)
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
