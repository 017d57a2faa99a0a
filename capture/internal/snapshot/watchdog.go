package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	// watchdogSilence is how long capture may be silent before MySQL ends the read.
	watchdogSilence = 10 * time.Second
	// forever is a year. MariaDB has no endless wait for a named lock.
	forever = 365 * 24 * time.Hour
)

// startWatchdog has MySQL kill a session if capture freezes or loses its host, until dismiss is called, which may kill it too.
// Otherwise a query that waits for capture to read on would hold up DDL on its table for a day.
//
// One connection holds a named lock, and times out unless capture keeps using it. On a second,
// a KILL waits for that lock. A user needs no grant to kill its own sessions.
func startWatchdog(ctx context.Context, server *source.Server, session *mysqlconn.Conn) (dismiss func(), err error) {
	ctx, cancel := context.WithCancel(ctx) // which closes both connections
	defer func() {
		if err != nil {
			cancel()
		}
	}()
	holder, err := server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	killer, err := server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// The id is read last, so that it is not one from before a restart of the server.
	rows, err := session.Query("SELECT CONNECTION_ID()")
	if err != nil {
		return nil, err
	}
	id := rows[0][0]
	lock := "'millrace/read/" + id + "'"
	if err := cmp.Or(holder.Exec(fmt.Sprintf("SET wait_timeout = %.0f", watchdogSilence.Seconds())), holder.Exec("DO GET_LOCK("+lock+", 0)")); err != nil {
		return nil, err
	}
	// A failure of holder ends the session, whose reader reports that. One of killer only leaves the session unwatched.
	go service.Every(ctx, watchdogSilence/5, func() { _ = holder.Exec("DO 0") })
	killer.SetPatience(forever)
	go func() {
		if err := killer.Exec(fmt.Sprintf("KILL IF(GET_LOCK(%s, %.0f), %s, 0)", lock, forever.Seconds(), id)); err != nil && ctx.Err() == nil {
			slog.Warn("if capture freezes now, its read of a table without a key holds up DDL on that table", "cause", err.Error())
		}
	}()
	return cancel, nil
}
