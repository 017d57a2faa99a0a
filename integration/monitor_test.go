package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/browser"
)

// url returns the address of the service's page.
func (s *service) url() (url string) {
	s.job.t.Helper()
	s.job.await(s.name+" to serve", func() error {
		_, url, _ = strings.Cut(regexp.MustCompile(`msg=serving url=\S+`).FindString(s.output()), "url=")
		return unless(url != "", "not logged")
	})
	return url
}

// get returns the status line and the body.
func (s *service) get(path string) string {
	s.job.t.Helper()
	response, err := http.Get(s.url() + path)
	must(s.job.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(s.job.t, err)
	return response.Status + "\n" + string(body)
}

// awaitServed waits until a line of the answer matches each pattern.
func (s *service) awaitServed(path string, patterns ...string) {
	s.job.t.Helper()
	for _, pattern := range patterns {
		s.job.await(s.name+" to serve "+pattern, func() error {
			body := s.get(path)
			return unless(regexp.MustCompile("(?m)^"+pattern+"$").MatchString(body), "%s", body[max(strings.Index(body, "millrace_"), 0):])
		})
	}
}

// hook is a webhook's receiver.
type hook struct {
	mu      sync.Mutex // guards the rest
	notices []string
	bodies  string
}

func (h *hook) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var notice struct{ Status, Service, Rule string }
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &notice) // a bad one shows as an empty notice
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notices, h.bodies = append(h.notices, notice.Service+": "+notice.Rule+": "+notice.Status), h.bodies+string(body)
}

func (h *hook) await(j *job, want ...string) (bodies string) {
	j.t.Helper()
	j.await("alerts", func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		bodies = h.bodies
		return unless(slices.Equal(h.notices, want), "got %q, want %q", h.notices, want)
	})
	return bodies
}

func TestMonitoring(t *testing.T) {
	t.Parallel()
	const hookSecret, rowKey, rowValue = "hook-secret", "key-of-the-row", "value-of-the-row"
	j, alerts := newJob(t, gtid), &hook{}
	receiver := httptest.NewServer(alerts)
	t.Cleanup(receiver.Close)
	for _, keys := range []more{j.capture.More, j.apply.More} {
		keys["http.listen"] = "'127.0.0.1:0'"
		keys["alerts"] = fmt.Sprintf("{webhook: {url: '%s/%s'}, rules: [{when: state == failed}]}", receiver.URL, hookSecret)
	}
	j.createItems("items", 100)
	j.exec("SET sql_mode = ''", "CREATE TABLE notes (id VARCHAR(30) PRIMARY KEY, note VARCHAR(30), day DATE)",
		`INSERT INTO notes VALUES ('a', 'b\0c', '0000-00-00')`)

	// Apply has nothing to read until capture has made the topics.
	apply := j.startApply()
	apply.awaitServed("/healthz", "200 OK")
	apply.awaitServed("/readyz", "503 Service Unavailable")
	capture := j.startCapture()
	j.awaitRows("SELECT count(*) FROM st_notes", "1")
	j.exec("ALTER TABLE items ADD COLUMN price INT")
	j.awaitEqual("items")
	for _, s := range []*service{capture, apply} {
		s.awaitServed("/readyz", "200 OK", "streaming")
		s.awaitServed("/metrics", `millrace_state\{.*state="streaming"\} 1`, `millrace_output_records_total\{.*\} 101`,
			`millrace_table_output_records_total\{.*table="`+j.name+`\.items"\} 100`, `millrace_lag_seconds\{.*\} [0-4](\..*)?`)
	}
	capture.awaitServed("/metrics", `millrace_snapshot_rows_total\{.*\} 101`, `millrace_zero_dates_total\{.*\} 1`)
	apply.awaitServed("/metrics", `millrace_lag_records\{.*\} 0`, `millrace_nul_replacements_total\{.*\} 1`)

	// Capture's page shows apply's side too.
	tab := browser.Open(t, capture.url())
	tab.Await("#tables", fmt.Sprintf("%[1]s.items %[1]s.%[1]s.items public.st_items streaming 100 100 0", j.name))
	tab.Await("#schema", j.name+".items", "price")

	j.execTarget("ALTER TABLE st_notes ADD CONSTRAINT short CHECK (length(note) < 10)")
	apply.mayExit = true
	j.exec("INSERT INTO notes VALUES ('" + rowKey + "', '" + rowValue + "', NULL)")
	apply.awaitExit(1)
	apply.mustPrint(rowKey)
	tab.Await("#banners", "apply: failed", "notes")
	tab.Await("#errors", "notes")
	shown := tab.Text("body") + capture.get("/view.json") + capture.get("/metrics") + alerts.await(j, "apply: state == failed: firing")
	for _, secret := range []string{rowKey, rowValue, hookSecret, j.source.SourcePassword, j.target.SinkPassword} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q is shown in:\n%s", secret, shown)
		}
	}

	j.execTarget("ALTER TABLE st_notes DROP CONSTRAINT short")
	apply = j.startApply()
	alerts.await(j, "apply: state == failed: firing", "apply: state == failed: cleared")

	capture.kill()
	tab.Await("#offline", "does not answer")
	alerts.await(j, "apply: state == failed: firing", "apply: state == failed: cleared", "capture: state == failed: firing")
	apply.stop()
	for _, s := range j.services {
		s.mustNotPrint(hookSecret)
	}
}
