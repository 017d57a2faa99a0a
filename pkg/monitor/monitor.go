package monitor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/pkg/monitor/alert"
	"github.com/millrace-cdc/millrace/pkg/monitor/page"
	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Settings are the keys http and alerts of both services.
type Settings struct {
	HTTP struct {
		Listen string `koanf:"listen"`
	} `koanf:"http"`
	Alerts alert.Settings `koanf:"alerts"`
}

// Validate checks the settings.
func (s Settings) Validate() error {
	var badAddress error
	_, port, _ := net.SplitHostPort(s.HTTP.Listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && s.HTTP.Listen != "" {
		badAddress = fmt.Errorf("http.listen is %q: write host:port, such as 127.0.0.1:8080, or ':8080' for every interface", s.HTTP.Listen)
	}
	return errors.Join(badAddress, s.Alerts.Validate())
}

// Enabled reports whether there is anything to serve or to watch.
func (s Settings) Enabled() bool { return s.HTTP.Listen != "" || s.Alerts.Enabled() }

// Start serves and watches until stop is called, so also while the service drains after ctx has ended.
// Call stop once the last state is set: it sends the alerts that are due, for a few seconds at most.
func Start(ctx context.Context, s Settings, pipeline func() *status.Pipeline) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	m := &monitor{read: pipeline, judge: alert.NewJudge(s.Alerts)}
	var running sync.WaitGroup
	if s.HTTP.Listen != "" {
		m.history = new(page.History)
		serve, err := m.listen(ctx, s.HTTP.Listen)
		if err != nil {
			cancel()
			m.judge.Close()
			return nil, err
		}
		running.Go(serve)
	}
	running.Go(func() {
		for pause := firstRound; service.Sleep(ctx, pause); {
			pause = roundInterval(m.round(false))
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		running.Wait()
		m.round(true)
		m.judge.Close()
	}), nil
}

// A round reads the reports and judges the alerts. It costs by the table, so a job with many has fewer rounds.
const (
	firstRound = time.Second
	minRound   = 2 * time.Second
	maxRound   = 10 * time.Second
	perTable   = 500 * time.Microsecond
	// readsPerRound bounds what requests can cost the service, however many come.
	readsPerRound = 10
)

func roundInterval(p *status.Pipeline) time.Duration {
	tables := 0
	for _, r := range p.Reports {
		tables += len(r.Tables)
	}
	return min(max(time.Duration(tables)*perTable, minRound), maxRound)
}

type monitor struct {
	read func() *status.Pipeline

	// mu guards the rest. A sample does not change once it is made.
	mu      sync.Mutex
	meter   stage.Meter
	judge   *alert.Judge
	history *page.History // nil if no page is served
	latest  page.Sample
	taken   time.Time
}

// round judges the alerts. The last round always reads the reports anew, so that it sees how the process ended.
func (m *monitor) round(last bool) *status.Pipeline {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refresh(last)
	m.judge.Round(m.latest.Pipeline, m.latest.Stages)
	m.latest.Alerts = m.judge.Firing()
	return m.latest.Pipeline
}

func (m *monitor) sample() page.Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refresh(false)
	return m.latest
}

// refresh reads the reports, unless the latest sample is recent. The caller holds mu.
func (m *monitor) refresh(force bool) {
	if !force && m.latest.Pipeline != nil && time.Since(m.taken) < roundInterval(m.latest.Pipeline)/readsPerRound {
		return
	}
	p := m.read()
	m.latest.Pipeline, m.latest.Stages, m.taken = p, m.meter.Measure(p), time.Now()
	if m.history != nil {
		m.latest.Points = m.history.Add(p.Time, m.latest.Stages)
	}
}
