package status

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	// heartbeat is the time between two reports of a process whose state stays the same.
	heartbeat = 2 * time.Second
	// topicPoll is the time between two looks for a status topic that the other service has yet to create.
	topicPoll = 250 * time.Millisecond
	// tableInterval is the time between two lists of tables, for each table in them.
	tableInterval = 10 * time.Millisecond
	// lastWords bounds the storing of the last report, so that a dead broker cannot block a stop.
	lastWords = 2 * time.Second
)

// Publish keeps the report in the status topic, which it creates if create is set. The function
// that it returns stores the report a last time. Neither holds up or fails the data path.
func (r *Recorder) Publish(settings config.Kafka, create bool) (finish func()) {
	ctx, cancel := context.WithCancel(context.Background())
	p, ending := &publisher{recorder: r, settings: settings, create: create}, make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { p.run(ctx, ending) })
	return func() {
		defer cancel()
		defer time.AfterFunc(lastWords, cancel).Stop()
		close(ending)
		running.Wait()
	}
}

// publisher is the state of the goroutine that stores reports.
type publisher struct {
	recorder *Recorder
	settings config.Kafka
	create   bool

	client *kgo.Client // nil after a failure, so that the next report connects anew
	// tookOver is set once the predecessors' reports have been read. removals delete those, with the first report.
	tookOver bool
	removals []*kgo.Record
	// tables is the list that was stored last, at tablesAt.
	tables   []Table
	tablesAt time.Time
}

func (p *publisher) run(ctx context.Context, ending <-chan struct{}) {
	defer p.close()
	warned := false
	for {
		pause, err := heartbeat, p.store(ctx, false)
		if err != nil {
			p.close()
		}
		if errors.Is(err, kafka.ErrNoTopic) {
			pause = topicPoll
		} else if err != nil && !service.IsPassing(err) && !warned {
			warned = true
			slog.Warn("cannot store this process's status", "cause", err.Error())
		}
		select {
		case <-ending:
			_ = p.store(ctx, true) // without it, the others take this process for killed
			return
		case <-p.recorder.changed:
		case <-time.After(pause):
		}
	}
}

func (p *publisher) close() {
	if p.client != nil {
		p.client.Close()
		p.client, p.tables = nil, nil
	}
}

func (p *publisher) store(ctx context.Context, last bool) error {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	if p.client == nil {
		if err := p.open(ctx); err != nil {
			return err
		}
	}
	report, records := p.recorder.Report(), p.removals
	p.removals = nil // if they are lost, the next process removes those reports
	due := last || time.Since(p.tablesAt) > time.Duration(len(report.Tables))*tableInterval
	if due && !slices.Equal(report.Tables, p.tables) {
		p.tables, p.tablesAt = report.Tables, time.Now()
		records = append(records, record(report.Job, tablesPrefix+report.key(), tableList{Version, report.Tables}))
	}
	report.Tables = nil
	records = append(records, record(report.Job, report.key(), report))
	return kafka.Classify(p.client.ProduceSync(ctx, records...).FirstErr())
}

// open connects. The first time, it also takes over from this process's predecessors.
func (p *publisher) open(ctx context.Context) (err error) {
	job := p.recorder.Report().Job
	if p.client, err = kafka.Connect(ctx, p.settings, kafka.Plain...); err != nil {
		return err
	}
	if p.create {
		err = kafka.Ensure(ctx, p.client, map[string]kafka.TopicSettings{Topic(job): kafka.Compacted})
	} else {
		err = kafka.Require(ctx, p.client, Topic(job))
	}
	if err != nil || p.tookOver {
		return err
	}
	before, err := Read(ctx, p.settings, job)
	if err != nil {
		return err
	}
	p.tookOver = true
	for _, old := range p.recorder.takeOver(before) {
		for _, key := range []string{old.key(), tablesPrefix + old.key()} {
			p.removals = append(p.removals, &kgo.Record{Topic: Topic(job), Key: []byte(key)})
		}
	}
	return nil
}

// takeOver carries on from the earlier processes of the same service and group. It returns the reports that can go:
// those that ended on this host, or elsewhere over an hour ago.
func (r *Recorder) takeOver(before *Pipeline) (obsolete []*Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	self := &r.report
	for _, old := range before.Peers(self.Service, self.Group) {
		self.AsOf = cmp.Or(self.AsOf, old.AsOf)
		if old.State.Ended() && (old.Host == self.Host || before.Time.Sub(old.Time) > time.Hour) {
			obsolete = append(obsolete, old)
			self.AfterFailure = self.AfterFailure || before.openFailure(old, self.Started)
		}
	}
	return obsolete
}

// openFailure reports whether, at a time, an alert may be firing for a process's failure. One that vanished
// sent no alert itself, so the others must have had the time to notice, and no peer may have replaced it.
func (p *Pipeline) openFailure(r *Report, at time.Time) bool {
	return r.State == Failed && (!r.Vanished() || !p.Replaced(r) && at.Sub(r.Time) >= silence+2*heartbeat)
}
