package daemon

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/pkg/config"
)

func serveReadiness(t *testing.T, code int, state string) (server *httptest.Server, port string) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprintln(w, state)
	})
	server = httptest.NewServer(mux)
	t.Cleanup(server.Close)
	_, port, _ = net.SplitHostPort(server.Listener.Addr().String())
	return server, port
}

func TestHealthFindsAServiceOnEveryInterface(t *testing.T) {
	_, port := serveReadiness(t, http.StatusOK, "streaming")
	for _, host := range []string{"", "0.0.0.0", "::", "127.0.0.1"} {
		if state, err := askReady(t.Context(), net.JoinHostPort(host, port)); state != "streaming" || err != nil {
			t.Errorf("host %q: got %q, %v", host, state, err)
		}
	}
}

func TestHealthSaysWhyItFails(t *testing.T) {
	server, port := serveReadiness(t, http.StatusServiceUnavailable, "retrying")
	fails := func(listen, want string, usage bool) {
		t.Helper()
		_, err := askReady(t.Context(), listen)
		if err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(config.Error)) != usage {
			t.Errorf("%q: got %v, want %q", listen, err, want)
		}
	}
	fails(":"+port, `503 "retrying"`, false)
	server.Close()
	fails(":"+port, "no service answers", false)
	fails("", "needs http.listen", true)
	fails(":0", "fixed port", true)
}
