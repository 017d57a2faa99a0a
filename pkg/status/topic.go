package status

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
)

// Topic returns the name of a job's status topic. It is compacted, and written outside transactions.
func Topic(job string) string { return job + topicSuffix }

const topicSuffix = "-millrace-status"

// The topic's keys are service/group/run for a report, verify/group for a verification, and tables/ before a
// report's key for its tables. Those have a key of their own, so that they are stored only when they change.
// Records of any other kind, such as savepoints, belong to other packages.
const (
	verifyKind   = "verify"
	tablesPrefix = "tables/"
)

type tableList struct {
	Version int     `json:"version"`
	Tables  []Table `json:"tables"`
}

func (r *Report) key() string { return r.Service + "/" + r.Group + "/" + r.Run }

// Jobs returns the names of the jobs that a cluster has.
func Jobs(ctx context.Context, client *kgo.Client) (jobs []string, err error) {
	topics, err := kadm.NewClient(client).ListTopics(ctx)
	for _, name := range topics.Names() {
		if job, found := strings.CutSuffix(name, topicSuffix); found {
			jobs = append(jobs, job)
		}
	}
	return jobs, kafka.Classify(err)
}

// Read returns what a job's processes last reported.
func Read(ctx context.Context, settings config.Kafka, job string) (*Pipeline, error) {
	latest, err := kafka.Latest(ctx, settings, Topic(job))
	return assemble(latest, nil, func(_ string, value []byte) []Table { return parseTables(value) }), err
}

func record[T *Report | tableList | Verification](job, key string, value T) *kgo.Record {
	text, _ := json.Marshal(value) // these types always marshal
	return &kgo.Record{Topic: Topic(job), Key: []byte(key), Value: text}
}

func parseTables(value []byte) []Table {
	var list tableList
	_ = control.Unmarshal(value, Version, &list) // a list that cannot be read counts as empty
	return list.Tables
}
