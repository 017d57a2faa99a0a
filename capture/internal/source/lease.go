package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/pkg/service"
)

// leaseTime is how long a silent holder keeps the lease. One that dies loses it at once.
const leaseTime = 10 * time.Second

// Lease makes one capture of a job the active one. It is a named lock, which writes nothing.
// Safety does not rest on it: Kafka fences the former producer. It keeps two captures from fencing each other in turn.
type Lease struct{ conn *Conn }

// Lease waits until no other capture of the job is active.
func (s *Server) Lease(ctx context.Context, job string) (*Lease, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn.SetPatience(leaseTime)
	err = conn.Exec(fmt.Sprintf("SET wait_timeout = %d", int(leaseTime.Seconds())))
	for waiting := false; err == nil; waiting = true {
		var rows [][]string
		if rows, err = conn.Query(fmt.Sprintf("SELECT GET_LOCK('millrace/%.16x', 2)", sha256.Sum256([]byte(job)))); err != nil {
			break
		}
		if rows[0][0] == "1" {
			return &Lease{conn}, nil
		}
		if !waiting {
			slog.Info("standing by: another capture of this job is active")
		}
	}
	conn.Close()
	return nil, fmt.Errorf("take the job's lock in MySQL: %w", err)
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
