package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// coordinatorTime is how long a broker gets to create its own topic for transactions.
const coordinatorTime = 10 * time.Second

// Check adds the findings on the brokers, and on those of the job's topics that exist. It does not disturb a running job.
func Check(ctx context.Context, list *check.List, settings config.Kafka, job string, tableTopics []string) {
	client, err := kafka.Connect(ctx, settings)
	if err != nil {
		list.Try("Kafka", "", err)
		return
	}
	defer client.Close()
	brokers, err := kafka.ClusterSize(ctx, client)
	if !list.Try("Kafka", fmt.Sprint("brokers: ", brokers), err) {
		return
	}
	checkTransactions(ctx, list, kadm.NewClient(client), job, brokers)
	list.Try("Kafka topics", "those that exist can be described", checkTopics(ctx, list, client, OwnTopics(job), tableTopics, brokers))
}

// checkTransactions only looks for the coordinator. Beginning a transaction would fence the job.
func checkTransactions(ctx context.Context, list *check.List, admin *kadm.Client, job string, brokers int) {
	const subject = "Kafka transactions"
	var server kadm.ResourceConfig
	if cluster, err := admin.BrokerMetadata(ctx); err == nil && len(cluster.Brokers) > 0 {
		if described, err := admin.DescribeBrokerConfigs(ctx, cluster.Brokers[0].NodeID); err == nil && len(described) > 0 { // the ACLs need not allow it
			server = described[0]
		}
	}
	if most, err := strconv.ParseInt(setting(server, "transaction.max.timeout.ms"), 10, 64); err == nil && most < commitTimeout.Milliseconds() {
		list.Need(false, subject, fmt.Sprint("transaction.max.timeout.ms=", most), fmt.Sprint(commitTimeout.Milliseconds(), " or more"), "raise it on the brokers")
	}
	if existing, _ := admin.ListTopicsWithInternal(ctx, "__transaction_state"); !existing.Has("__transaction_state") {
		const key = "transaction.state.log.replication.factor"
		if copies, _ := strconv.Atoi(setting(server, key)); copies > brokers {
			list.Need(false, subject, fmt.Sprintf("%s=%d", key, copies), fmt.Sprintf("no more than the %d brokers that run", brokers),
				fmt.Sprintf("start more, or set it, transaction.state.log.min.isr and offsets.topic.replication.factor to %d", brokers))
			return
		}
	}
	ctx, cancel := context.WithTimeout(ctx, coordinatorTime)
	defer cancel()
	_, err := kafka.Settled(ctx, func() (struct{}, error) {
		return struct{}{}, kafka.Classify(admin.FindTxnCoordinators(ctx, job).Error())
	})
	if service.IsPassing(err) {
		err = fmt.Errorf("no broker coordinates them; check that transaction.state.log.replication.factor and min.isr are not above the number of brokers: %w", err)
	}
	list.Try(subject, "a coordinator is there", err)
}

// checkTopics warns of the settings under which a topic can lose what it has confirmed.
func checkTopics(ctx context.Context, list *check.List, client *kgo.Client, own map[string]kafka.TopicSettings, tableTopics []string, brokers int) error {
	found, err := kafka.Topics(ctx, client, slices.AppendSeq(slices.Clone(tableTopics), maps.Keys(own))...)
	if err != nil || len(found) == 0 {
		return err
	}
	names := slices.Sorted(maps.Keys(found))
	described, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, names...)
	if err != nil {
		return fmt.Errorf("read the settings of %s: %w", check.Some(names), kafka.Classify(err))
	}
	type flaw struct{ key, found, needed, why string }
	flawed := map[flaw][]string{}
	for _, topic := range found { // a broker that is down is not listed
		brokers = max(brokers, topic.Replicas)
	}
	replicas, inSync := kafka.SafeReplication(brokers)
	for _, topic := range described {
		note := func(unsafe bool, key, found, needed, why string) {
			if f := (flaw{key, found, needed, why}); unsafe && found != "" {
				flawed[f] = append(flawed[f], topic.Name)
			}
		}
		policy, why := cmp.Or(own[topic.Name]["cleanup.policy"], "delete"), "or a slow consumer can miss a delete unnoticed"
		if policy == "compact" {
			why = "or the job's state expires"
		}
		confirming, _ := strconv.Atoi(setting(topic, "min.insync.replicas"))
		const losing = "or the loss of a broker loses changes"
		note(setting(topic, "cleanup.policy") != policy, "cleanup.policy", setting(topic, "cleanup.policy"), policy, why)
		note(setting(topic, "unclean.leader.election.enable") == "true", "unclean.leader.election.enable", "true", "false", losing)
		note(confirming < inSync, "min.insync.replicas", setting(topic, "min.insync.replicas"), strconv.Itoa(inSync), losing)
		note(found[topic.Name].Replicas < replicas, "replication factor", strconv.Itoa(found[topic.Name].Replicas), strconv.Itoa(replicas), losing)
	}
	for _, f := range slices.SortedFunc(maps.Keys(flawed), func(a, b flaw) int { return strings.Compare(a.key+a.found, b.key+b.found) }) {
		fix := fmt.Sprintf("run kafka-configs.sh --alter --topic %s --add-config %s=%s", flawed[f][0], f.key, f.needed)
		if strings.Contains(f.key, " ") {
			fix = "add replicas with kafka-reassign-partitions.sh"
		}
		list.Advise(false, "unsafe setting of "+check.Some(flawed[f]), f.key+"="+f.found, f.needed+", "+f.why, fix)
	}
	return nil
}
