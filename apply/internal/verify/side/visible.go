package side

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// AwaitVisible waits until readers can see what is in the binlog by now. Capture publishes a transaction from there,
// so the target can be ahead of the source while a commit waits: for binlog_group_commit_sync_delay, or for a replica.
func (m *MySQL) AwaitVisible(ctx context.Context) error {
	// Commits wait in groups, one group at a time. After this many, those that were queued have had their turn.
	const turns = 3
	delay, err := queryAll(ctx, m, "SHOW GLOBAL VARIABLES LIKE 'binlog_group_commit_sync_delay'")
	if len(delay) > 0 {
		service.Sleep(ctx, 2*time.Duration(schema.CatalogNumber(delay[0][1]))*time.Microsecond)
	}
	var waiting, first int64
	if err == nil {
		waiting, first, err = m.semiSync(ctx)
	}
	for ended, began := first, time.Now(); err == nil && waiting > 0 && ended < first+turns; {
		if time.Since(began) > time.Minute || !service.Sleep(ctx, 20*time.Millisecond) {
			return errors.New("commits in the source wait for a semi-synchronous replica")
		}
		waiting, ended, err = m.semiSync(ctx)
	}
	return err
}

// semiSync returns how many sessions wait for a replica, and how many such waits have ended.
func (m *MySQL) semiSync(ctx context.Context) (waiting, ended int64, err error) {
	rows, err := queryAll(ctx, m, "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync%'")
	for _, row := range rows {
		switch name := row[0]; {
		case strings.HasSuffix(name, "_wait_sessions"):
			waiting += schema.CatalogNumber(row[1])
		case strings.HasSuffix(name, "_yes_tx") || strings.HasSuffix(name, "_no_tx"):
			ended += schema.CatalogNumber(row[1])
		}
	}
	return waiting, ended, err
}
