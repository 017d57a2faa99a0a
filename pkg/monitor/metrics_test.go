package monitor

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	rulesFolder   = "../../deploy/prometheus/"
	dashboardFile = "../../deploy/grafana/dashboard.json"
)

// scrape returns the lines of capture and of one member.
func scrape(t *testing.T) (capture, apply string) {
	t.Helper()
	j := newJob(3)
	j.reports[0].Tables[0].Name = "shop.\"a\\\n\xff"
	j.reports[0].ZeroDates, j.reports[1].NULs = 5, 7
	var texts [2]string
	for i := range texts {
		url, _ := j.start(t, i, anyPort)
		_, texts[i] = get(t, url+"/metrics")
	}
	return texts[0], texts[1]
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	path, err := exec.LookPath("promtool")
	if err != nil {
		t.Fatal("found no promtool on PATH: it comes with Prometheus (on Debian: apt-get install prometheus)")
	}
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestMetrics(t *testing.T) {
	capture, apply := scrape(t)
	for text, lines := range map[string][]string{
		capture: {
			`millrace_state{component="capture",group="",pipeline="shop",state="streaming"} 1`,
			`millrace_state{component="capture",group="",pipeline="shop",state="failed"} 0`,
			`millrace_lag_seconds{component="capture",group="",pipeline="shop"} 0.25`,
			`millrace_zero_dates_total{component="capture",group="",pipeline="shop"} 5`,
			`millrace_tables{component="capture",group="",phase="streaming",pipeline="shop"} 2`,
			`millrace_table_snapshot_remaining_seconds{component="capture",group="",pipeline="shop",table="shop.t00002"} 90`,
			`millrace_table_output_records_total{component="capture",group="",pipeline="shop",table="shop.\"a\\\n�"} 0`,
		},
		apply: {
			`millrace_lag_records{component="apply",group="g",pipeline="shop"} 60`, // not the other member's too
			`millrace_dead_letters_total{component="apply",group="g",pipeline="shop"} 3`,
			`millrace_nul_replacements_total{component="apply",group="g",pipeline="shop"} 7`,
			`millrace_table_lag_records{component="apply",group="g",pipeline="shop",table="shop.t00002"} 2`,
			`millrace_verify_differing_rows{component="apply",group="g",pipeline="shop"} 2`,
		},
	} {
		for _, line := range lines {
			if !strings.Contains(text, "\n"+line+"\n") {
				t.Errorf("missing: %s", line)
			}
		}
		promtool(t, text, "check", "metrics")
	}
}

func TestPrometheusRules(t *testing.T) {
	promtool(t, "", "check", "rules", rulesFolder+"alerts.yml")
	promtool(t, "", "test", "rules", rulesFolder+"alerts_test.yml")
	for _, name := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, rulesFolder+"alerts.yml"), -1) {
		if !strings.Contains(read(t, rulesFolder+"alerts_test.yml"), "alertname: "+name[1]+"\n") {
			t.Errorf("%s has no test", name[1])
		}
	}
}

// The dashboard's queries are checked as recording rules.
func TestDashboardQueries(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query, err := json.Marshal(strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h").Replace(target.Expr))
			must(t, err)
			rules += "  - {record: panel" + strings.Repeat("_", strings.Count(rules, "\n")) + ", expr: " + string(query) + "}\n"
		}
	}
	if !strings.Contains(rules, "millrace_") {
		t.Fatal("the dashboard has no queries")
	}
	path := t.TempDir() + "/rules.yml"
	must(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", path)
}

func TestNamedMetricsAreExported(t *testing.T) {
	capture, apply := scrape(t)
	names := regexp.MustCompile(`\b(millrace|process)_\w+`)
	exported := names.FindAllString(capture+apply, -1)
	const manual = "../../docs/monitoring.md"
	for _, path := range []string{rulesFolder + "alerts.yml", dashboardFile, manual} {
		for _, name := range names.FindAllString(read(t, path), -1) {
			if !slices.Contains(exported, name) {
				t.Errorf("%s names %s, which is not exported", path, name)
			}
		}
	}
	documented := names.FindAllString(read(t, manual), -1)
	for _, name := range slices.Compact(exported) {
		if strings.HasPrefix(name, "millrace_") && !slices.Contains(documented, name) {
			t.Errorf("%s lacks %s", manual, name)
		}
	}
}
