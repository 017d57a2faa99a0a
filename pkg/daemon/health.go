package daemon

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/monitor"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	healthTimeout = 3 * time.Second
	maxStateBytes = 64
)

// HealthCommand returns the health command, for an image that has no HTTP client.
func HealthCommand(configured func(service.Action) service.Action, settings *monitor.Settings) *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if the service on this host is ready",
		Long:  "Health asks /readyz at the configuration's http.listen, and prints the service's state.",
		Args:  cobra.NoArgs,
		RunE: configured(func(command *cobra.Command, _ []string) error {
			state, err := askReady(command.Context(), settings.HTTP.Listen)
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), state)
			}
			return err
		}),
	}
}

func askReady(ctx context.Context, listen string) (state string, err error) {
	host, port, _ := net.SplitHostPort(listen) // validated, or empty
	if strings.TrimLeft(port, "0") == "" {
		return "", config.Errorf("health needs http.listen with a fixed port, such as 127.0.0.1:8080")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	address := net.JoinHostPort(host, port)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return "", config.Errorf("http.listen: %w", err)
	}
	client := http.Client{Timeout: healthTimeout, Transport: &http.Transport{DisableKeepAlives: true}} // never through HTTP_PROXY
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("no service answers at %s: %w", address, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxStateBytes))
	if err != nil {
		return "", fmt.Errorf("read the answer from %s: %w", address, err)
	}
	if state = strings.TrimSpace(string(body)); response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("not ready: %s answers %d %q", address, response.StatusCode, state)
	}
	return state, nil
}
