package monitor

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/monitor/alert"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// job is a capture and two members of a group, whose counters rise with the clock.
type job struct {
	mu      sync.Mutex // guards the rest
	reports []status.Report
	verify  status.Verification
	log     strings.Builder
}

func newJob(tables int) *job {
	started := time.Now().Add(-time.Hour)
	j := &job{verify: status.Verification{Group: "g", Finished: started, Tables: 3, Rows: 1200, Differences: 2, Differing: []string{"shop.t00001"}}}
	for i, service := range []string{status.Capture, status.Apply, status.Apply} {
		r := status.Report{Service: service, Job: "shop", Host: fmt.Sprint("host", i), Run: fmt.Sprint("run", i), Release: "v1", State: status.Streaming, Started: started}
		if r.Server = "mysql://source:3306"; service == status.Apply {
			r.Group, r.Server, r.Partitions, r.LagRecords, r.DeadLetters = "g", "postgres://target:5432/shop", 4, 60, 3
		}
		for n := range tables {
			table := status.Table{Name: fmt.Sprintf("shop.t%05d", n), Topic: fmt.Sprintf("shop.shop.t%05d", n), Out: int64(n), Phase: status.Live}
			if service == status.Apply {
				table.Target, table.Phase, table.LagRecords = fmt.Sprintf("public.st_t%05d", n), "", int64(n%100)
			}
			r.Tables = append(r.Tables, table)
		}
		j.reports = append(j.reports, r)
	}
	last := &j.reports[0].Tables[tables-1]
	last.Phase, last.Rows, last.Estimate, last.SecondsLeft = status.Loading, 250, 1000, 90
	return j
}

func (j *job) change(do func(reports []status.Report)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	do(j.reports)
}

func (j *job) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.Write(p)
}

// start monitors the job as one of its processes.
func (j *job) start(t *testing.T, self int, yaml string) (url string, stop func()) {
	t.Helper()
	settings, err := load(t, yaml)
	must(t, err)
	slog.SetDefault(slog.New(slog.NewTextHandler(j, nil)))
	stop, err = Start(t.Context(), settings, func() *status.Pipeline {
		j.mu.Lock()
		defer j.mu.Unlock()
		p := &status.Pipeline{Time: time.Now(), Verifications: []*status.Verification{&j.verify}}
		for _, r := range j.reports {
			r.Time, r.AsOf = p.Time, p.Time.Add(-250*time.Millisecond)
			r.In = p.Time.Sub(r.Started).Microseconds() / 10_000
			r.Out = r.In
			p.Reports = append(p.Reports, &r)
		}
		p.Self = p.Reports[self]
		return p
	})
	must(t, err)
	t.Cleanup(stop)
	j.mu.Lock()
	defer j.mu.Unlock()
	defer j.log.Reset()
	return strings.TrimPrefix(regexp.MustCompile(`msg=serving url=\S+`).FindString(j.log.String()), "msg=serving url="), stop
}

const anyPort = "http: {listen: '127.0.0.1:0'}"

func load(t *testing.T, yaml string) (settings Settings, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(path, []byte(yaml), 0o600))
	err = config.Load(path, &settings)
	return settings, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func get(t *testing.T, url string) (code int, body string) {
	t.Helper()
	response, err := http.Get(url)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func TestProbes(t *testing.T) {
	for state, want := range map[status.State][2]int{
		status.Starting: {200, 503}, status.Standby: {200, 200}, status.Snapshotting: {200, 200}, status.Streaming: {200, 200},
		status.Retrying: {200, 503}, status.Stopped: {200, 503}, status.Failed: {503, 503},
	} {
		j := newJob(1)
		j.reports[0].State = state
		url, _ := j.start(t, 0, anyPort)
		for i, path := range []string{"/healthz", "/readyz"} {
			if code, body := get(t, url+path); code != want[i] || body != string(state)+"\n" {
				t.Errorf("%s in %s: %d %q, want %d", path, state, code, body, want[i])
			}
		}
	}
}

func TestServerRefuses(t *testing.T) {
	url, _ := newJob(1).start(t, 0, anyPort)
	address := strings.TrimPrefix(url, "http://")
	for request, want := range map[string]string{
		"POST /view.json HTTP/1.0":                           "405",
		"DELETE /metrics HTTP/1.0":                           "405",
		"GET /debug/pprof/ HTTP/1.0":                         "404",
		"GET /view.json?page=-9&since=x&group=none HTTP/1.0": "200",
		"GET /view.json?page=9223372036854775807 HTTP/1.0":   "200",
		"GET /?" + strings.Repeat("x", 24<<10) + " HTTP/1.0": "431",
	} {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		fmt.Fprint(conn, request+"\r\n\r\n")
		if line, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, want) {
			t.Errorf("%.50s: got %q, want %s", request, line, want)
		}
		conn.Close()
	}
	var taken Settings
	taken.HTTP.Listen = address
	if _, err := Start(t.Context(), taken, nil); err == nil || !strings.Contains(err.Error(), "http.listen") || !strings.Contains(err.Error(), "free port") {
		t.Errorf("a port in use: %v", err)
	}
}

func TestStopSendsTheFailure(t *testing.T) {
	notices := make(chan alert.Notice, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n alert.Notice
		if json.NewDecoder(r.Body).Decode(&n) == nil {
			notices <- n
		}
	}))
	defer receiver.Close()
	j := newJob(1)
	_, stop := j.start(t, 0, "alerts: {webhook: {url: '"+receiver.URL+"'}, rules: [{when: state == failed, for: 5m}]}")
	j.change(func(r []status.Report) {
		r[0].State, r[0].Cause, r[0].Stopped = status.Failed, "the binlog is purged", time.Now()
	})
	stop()
	if len(notices) != 1 {
		t.Fatalf("%d notices, want 1", len(notices))
	}
	if n := <-notices; n.ID != "shop/capture/state == failed for 5m" || n.Status != "firing" || n.Detail != "the state is failed: the binlog is purged" {
		t.Errorf("got %+v", n)
	}
}

func TestBadSettings(t *testing.T) {
	const mail = "alerts: {email: {from: a@example.com, to: [b@example.com], "
	for yaml, want := range map[string]string{
		"http: {listen: '8080'}":                                             "such as 127.0.0.1:8080",
		"http: {listen: 'http://localhost:8080'}":                            "write host:port",
		"alerts: {webhook: 'https://example.com/SECRET'}":                    "webhook",
		"alerts: {webhook: {url: 'example.com/SECRET'}}":                     "like https://host/path",
		"alerts: {webhook: {url: 'https://example.com:SECRET'}}":             "like https://host/path",
		"alerts: {webhook: {authorization: SECRET}}":                         "alerts.webhook.url",
		"alerts: {rules: [{when: lag > 30}]}":                                "such as 10s",
		"alerts: {rules: [{when: lags > 30s}]}":                              "lag lag_records",
		"alerts: {rules: [{when: lag == 30s}]}":                              "[> >= < <=]",
		"alerts: {rules: [{when: state = failed}]}":                          "[== !=]",
		"alerts: {rules: [{when: state == dead}]}":                           "[failed retrying",
		"alerts: {rules: [{when: errors > NaN}]}":                            "write a number",
		"alerts: {rules: [{when: lag > 1s and errors > 0}]}":                 "one comparison",
		"alerts: {rules: [{for: 1m}]}":                                       "when is missing",
		"alerts: {rules: [{when: errors > 0, four: 1m}]}":                    `nearest known one is "alerts.rules[0].for"`,
		"alerts: {rules: [{when: lag_records > 0, of: capture}]}":            "only apply has",
		"alerts: {rules: [{when: LAG>60S}, {when: lag > 1m}]}":               "repeats",
		"alerts: {email: {server: 'h:25', to: [b@example.com]}}":             "from must be",
		"alerts: {email: {server: 'h:25', from: a@example.com}}":             "to must list",
		mail + "server: 'smtp://u:SECRET@h:25'}}":                            "must be host:port",
		mail + "server: 'h:25', password: SECRET}}":                          "both user and password",
		mail + "server: 'h:25', security: None, user: u, password: SECRET}}": "need encryption",
	} {
		if _, err := load(t, yaml); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s\ngot %v, want %q and no secret", yaml, err, want)
		}
	}
}
