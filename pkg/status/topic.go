package status

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Topic returns the name of a job's status topic. It is compacted, and written outside transactions.
func Topic(job string) string { return job + topicSuffix }

const topicSuffix = "-millrace-status"

// A report's tables have a key of their own, so that they are stored only when they change.
const tablesPrefix = "tables/"

type tableList struct {
	Version int     `json:"version"`
	Tables  []Table `json:"tables"`
}

func (r *Report) key() string { return r.Service + "/" + r.Group + "/" + r.Run }

const (
	heartbeat = 2 * time.Second
	// tableInterval is the time between two lists of tables, for each table in them.
	tableInterval = 10 * time.Millisecond
	// lastWords bounds the storing of the last report, so that a dead broker cannot block a stop.
	lastWords = 2 * time.Second
)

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
	return assemble(latest, nil, parseTables), err
}

// Store stores the outcome of a verify. Differences stay on record until a run has compared their tables again.
func (v Verification) Store(ctx context.Context, settings config.Kafka, job string) error {
	p, err := Read(ctx, settings, job)
	if err != nil {
		return err
	}
	v.Version = Version
	v.inherit(p.Verification(v.Group))
	return kafka.Put(ctx, settings, record(job, Verify+"/"+v.Group, v))
}

func (v *Verification) inherit(last *Verification) {
	if last == nil || last.Repaired || v.Differences > 0 && !v.Repaired {
		return
	}
	if v.Error != "" || slices.ContainsFunc(last.Differing, func(table string) bool { return slices.Contains(v.Skipped, table) }) {
		v.Differences, v.Differing, v.Repaired = last.Differences, last.Differing, false
	}
}

func record[T *Report | tableList | Verification](job, key string, value T) *kgo.Record {
	text, _ := json.Marshal(value) // these types always marshal
	return &kgo.Record{Topic: Topic(job), Key: []byte(key), Value: text}
}

// Publish keeps the report in the status topic, which it creates if create is set. The function
// that it returns stores the report a last time. Neither holds up or fails the data path.
func (r *Recorder) Publish(settings config.Kafka, create bool) (finish func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ending, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		p := publisher{Recorder: r, settings: settings, create: create}
		defer p.close()
		for last, warned := false, false; ; {
			err := p.store(ctx, last)
			if last {
				return
			}
			pause := heartbeat
			if errors.Is(err, kafka.ErrNoTopic) {
				pause /= 8
			} else if err != nil && !service.IsPassing(err) && !warned {
				warned = true
				slog.Warn("cannot store this process's status", "cause", err.Error())
			}
			select {
			case <-ending:
				last = true
			case <-r.changed:
			case <-time.After(pause):
			}
		}
	}()
	return func() {
		close(ending)
		defer time.AfterFunc(lastWords, cancel).Stop()
		<-done
		cancel()
	}
}

type publisher struct {
	*Recorder
	settings config.Kafka
	create   bool
	client   *kgo.Client
	tidied   bool
	tables   []Table
	tablesAt time.Time
}

func (p *publisher) close() {
	if p.client != nil {
		p.client.Close()
		p.client, p.tables = nil, nil
	}
}

func (p *publisher) store(ctx context.Context, last bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	var records []*kgo.Record
	if p.client == nil {
		if records, err = p.open(ctx); err != nil {
			return err
		}
	}
	report := p.Report()
	due := last || time.Since(p.tablesAt) > time.Duration(len(report.Tables))*tableInterval
	if due && !slices.Equal(report.Tables, p.tables) {
		p.tables, p.tablesAt = report.Tables, time.Now()
		records = append(records, record(report.Job, tablesPrefix+report.key(), tableList{Version, report.Tables}))
	}
	report.Tables = nil
	return kafka.Classify(p.client.ProduceSync(ctx, append(records, record(report.Job, report.key(), report))...).FirstErr())
}

// open connects. It returns the records that remove the reports of this process's predecessors.
func (p *publisher) open(ctx context.Context) (removals []*kgo.Record, err error) {
	self := p.Report()
	if p.client, err = kafka.Connect(ctx, p.settings, kafka.Plain...); err != nil {
		return nil, err
	}
	if p.create {
		if err := kafka.Ensure(ctx, p.client, map[string]kafka.TopicSettings{Topic(self.Job): kafka.Compacted}); err != nil {
			return nil, err
		}
	} else if err := kafka.Require(ctx, p.client, Topic(self.Job)); err != nil {
		return nil, err
	}
	if p.tidied {
		return nil, nil
	}
	before, err := Read(ctx, p.settings, self.Job)
	if i := slices.IndexFunc(before.Reports, func(r *Report) bool { return r.Service == self.Service && r.Group == self.Group && !r.AsOf.IsZero() }); i >= 0 {
		p.mu.Lock()
		p.report.AsOf = before.Reports[i].AsOf
		p.mu.Unlock()
	}
	for _, old := range before.Reports {
		if old.Service == self.Service && old.Group == self.Group && old.State.Ended() && (old.Host == self.Host || time.Since(old.Time) > time.Hour) {
			p.mu.Lock()
			p.report.AfterFailure = p.report.AfterFailure || old.State == Failed
			p.mu.Unlock()
			for _, key := range []string{old.key(), tablesPrefix + old.key()} {
				removals = append(removals, &kgo.Record{Topic: Topic(self.Job), Key: []byte(key)})
			}
		}
	}
	p.tidied = err == nil
	return removals, err
}

// Follow keeps up with the other processes' reports, for Pipeline, until ctx ends.
func (r *Recorder) Follow(ctx context.Context, settings config.Kafka) {
	for ctx.Err() == nil {
		client, err := kafka.Connect(ctx, settings, kgo.ConsumeTopics(Topic(r.report.Job)), kgo.MetadataMinAge(time.Second))
		if err == nil {
			for fetches := kafka.Poll(ctx, client); fetches.Err() == nil; fetches = kafka.Poll(ctx, client) {
				r.mu.Lock()
				fetches.EachRecord(func(record *kgo.Record) { kafka.Keep(r.others, record) })
				r.mu.Unlock()
			}
			client.Close()
		}
		service.Sleep(ctx, heartbeat)
	}
}
