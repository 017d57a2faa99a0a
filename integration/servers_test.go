package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// ownSource starts a MySQL for one test, which may then change its global state.
func ownSource(t *testing.T, flags ...string) *source {
	t.Helper()
	server, err := stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: flags})
	must(t, stopLater(t, server, err))
	return &source{MySQL: server, name: "own"}
}

// newOwnJob returns a job on a source of its own.
func newOwnJob(t *testing.T, flags ...string) *job {
	t.Helper()
	return newJob(t, ownSource(t, flags...))
}

func gtidFlags(on bool) []string {
	if !on {
		return nil
	}
	return []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
}

// replaceKafka puts a new cluster in the place of the shared one until the test ends. The test must not be parallel.
func replaceKafka(t *testing.T, options stack.KafkaOptions) error {
	own, err := stack.StartKafka(t.Context(), options)
	if stopLater(t, own, err) != nil {
		return err
	}
	client, err := own.Admin()
	if err != nil {
		return err
	}
	sharedKafka, sharedAdmin := kafka, admin
	t.Cleanup(func() {
		client.Close()
		kafka, admin = sharedKafka, sharedAdmin
	})
	kafka, admin = own, client
	return nil
}

// stopLater stops a server when the test ends, unless it failed to start. It returns that failure.
func stopLater(t *testing.T, server interface{ Stop() error }, failure error) error {
	if failure == nil {
		t.Cleanup(func() { must(t, server.Stop()) })
	}
	return failure
}

// version is a major and a minor number.
type version [2]int

func parseVersion(text string) (v version, err error) {
	if _, err := fmt.Sscanf(text, "%d.%d", &v[0], &v[1]); err != nil {
		return v, fmt.Errorf("version %q: %w", text, err)
	}
	return v, nil
}

func (s *source) version(t *testing.T) version {
	t.Helper()
	conn, err := s.Connect("")
	must(t, err)
	defer conn.Close()
	v, err := parseVersion(strings.TrimPrefix(conn.GetServerVersion(), "5.5.5-")) // MariaDB's disguise for old clients
	must(t, err)
	return v
}
