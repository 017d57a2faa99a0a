package stack

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/jackc/pgx/v5"
)

// pgbouncerSettings hand each transaction the server connection that has rested longest, so that a client which relies
// on a session's state fails at once. Idle connections go early because each database has a pool of its own.
const pgbouncerSettings = `[databases]
* = host=%[1]s port=%[2]d
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %[4]s
pool_mode = transaction
server_round_robin = 1
server_idle_timeout = 3
max_client_conn = 500
`

func findPgBouncer() (string, error) {
	// Debian installs it outside an ordinary user's PATH.
	for _, name := range []string{"pgbouncer", "/usr/sbin/pgbouncer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("found no pgbouncer; on Debian or Ubuntu: apt-get install pgbouncer")
}

// startPooler puts PgBouncer between the server and [SinkUser].
func (p *Postgres) startPooler(ctx context.Context) error {
	pgbouncer, err := findPgBouncer()
	if err != nil {
		return err
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	s, err := newServer(ctx, "pgbouncer", p.account)
	if err != nil {
		return err
	}
	p.pooler, p.sinkAddr = s, address(port)
	const usersFile, settingsFile = "users.txt", "pgbouncer.ini"
	err = errors.Join(
		s.write(usersFile, fmt.Appendf(nil, "%q %q\n", SinkUser, p.SinkPassword)),
		s.write(settingsFile, fmt.Appendf(nil, pgbouncerSettings, loopback, p.Port, port, s.path(usersFile))))
	if err != nil {
		return err
	}
	s.argv = []string{pgbouncer, s.path(settingsFile)}
	s.probe = func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, p.SinkURL("postgres"))
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	}
	return s.Restart(ctx)
}
