package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/monitor/page"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// The limits keep clients from taking the data path's memory and file descriptors.
const (
	maxConnections = 128
	maxHeaderBytes = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 30 * time.Second
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// listen binds the address. The function that it returns serves until ctx ends.
func (m *monitor) listen(ctx context.Context, address string) (serve func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, config.Errorf("http.listen: %s; choose a free port, another for each process, on an address of this host", err.Error())
	}
	server := &http.Server{
		Handler: m.handler(), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	reachable := *listener.Addr().(*net.TCPAddr)
	if reachable.IP.IsUnspecified() {
		reachable.IP = net.IPv4(127, 0, 0, 1)
	}
	slog.Info("serving", "url", "http://"+reachable.String())
	return func() {
		context.AfterFunc(ctx, func() { server.Close() })
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("no longer serving", "cause", err.Error())
		}
	}, nil
}

func (m *monitor) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", page.Handler(m.sample))
	mux.Handle("GET /metrics", metricsHandler(m.sample))
	mux.Handle("GET /healthz", m.probe(func(s status.State) bool { return s != status.Failed }))
	mux.Handle("GET /readyz", m.probe(ready))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// ready includes a standby, or else a rolling update would wait for it for ever.
func ready(s status.State) bool {
	return s == status.Streaming || s == status.Snapshotting || s == status.Standby
}

func (m *monitor) probe(passes func(status.State) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		state := m.sample().Pipeline.Self.State
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if !passes(state) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintln(w, state)
	}
}
