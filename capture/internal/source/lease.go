package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// leaseTime is how long a silent holder keeps the lease. One that dies loses it at once.
const leaseTime = 10 * time.Second

// Lease makes one capture of a job the active one. It is a named lock, which writes nothing.
// Safety does not rest on it: Kafka fences the former producer. It keeps two captures from fencing each other in turn.
type Lease struct {
	// Waited is set if another capture had it.
	Waited bool
	conn   *mysqlconn.Conn
}

// lockName is a literal of SQL. The hash keeps any job's name plain, and within MySQL's 64 characters.
func lockName(job string) string { return fmt.Sprintf("'millrace/%.16x'", sha256.Sum256([]byte(job))) }

// Leased reports whether a capture of the job is active on this server.
func Leased(conn *mysqlconn.Conn, job string) (bool, error) {
	rows, err := conn.Query("SELECT IS_FREE_LOCK(" + lockName(job) + ")")
	return err == nil && rows[0][0] == "0", err
}

// Lease waits until no other capture of the job is active. It calls standBy if one is.
func (s *Server) Lease(ctx context.Context, job string, standBy func()) (*Lease, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lease{conn: conn}
	if err := l.take(job, standBy); err != nil {
		l.Close()
		return nil, fmt.Errorf("take the job's lock in MySQL: %w", err)
	}
	return l, nil
}

func (l *Lease) take(job string, standBy func()) error {
	l.conn.SetPatience(leaseTime)
	if err := l.conn.Exec(fmt.Sprintf("SET wait_timeout = %d", int(leaseTime.Seconds()))); err != nil {
		return err
	}
	for {
		rows, err := l.conn.Query("SELECT GET_LOCK(" + lockName(job) + ", 1)")
		if err != nil || rows[0][0] == "1" {
			return err
		}
		if !l.Waited {
			l.Waited = true
			slog.Info("standing by: another capture of this job is active")
			standBy()
		}
	}
}

// Keep renews the lease until ctx ends or it is lost.
func (l *Lease) Keep(ctx context.Context) error {
	for service.Sleep(ctx, leaseTime/5) {
		if err := l.conn.Exec("DO 0"); err != nil {
			return fmt.Errorf("keep the job's lock in MySQL: %w", service.Passing(err))
		}
	}
	return ctx.Err()
}

// Close gives the lease up.
func (l *Lease) Close() { l.conn.Close() }
