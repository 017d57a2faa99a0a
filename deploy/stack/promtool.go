package stack

import (
	"context"
	"path/filepath"
)

// Promtool returns the path of Prometheus's checker of rules and metrics.
func Promtool(ctx context.Context) (string, error) {
	dir, err := program{
		name: "prometheus", packages: []string{"prometheus=2.34"}, executables: []string{"promtool"},
		binEnv: "MILLRACE_PROMETHEUS_BIN", alternative: "set MILLRACE_PROMETHEUS_BIN to a folder that holds promtool",
	}.binDir(ctx, account{})
	return filepath.Join(dir, "promtool"), err
}
