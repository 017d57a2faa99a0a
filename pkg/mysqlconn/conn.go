// Package mysqlconn is a connection to MySQL or MariaDB: login, TLS, timeouts, and which errors pass.
package mysqlconn

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	connectTimeout = 10 * time.Second
	// queryTimeout is how long a connection may stay silent while an answer is due.
	queryTimeout = time.Minute
)

// Conn is one connection. It closes when the context that it was dialled with ends.
type Conn struct {
	client  *client.Conn
	socket  *socket
	reader  *bufio.Reader // for packets that bypass the client
	release func() bool
}

// socket fails a read or write that makes no progress, which is how a half-open connection shows.
type socket struct {
	net.Conn
	patience time.Duration
}

func (s *socket) Read(b []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.patience)) // fails only when closed, which Read reports
	return s.Conn.Read(b)
}

func (s *socket) Write(b []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.patience)) // likewise
	return s.Conn.Write(b)
}

// Dial connects. The connection closes when ctx ends.
func Dial(ctx context.Context, address Address, capabilities ...uint32) (*Conn, error) {
	host := address.Host
	encryption, err := address.TLS.Load(address.Section + ".tls")
	if err != nil {
		return nil, err
	}
	raw, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, fmt.Errorf("connect to MySQL: %w; check that it runs, and the host and port in %s.url", err, address.Section)
	}
	c := &Conn{socket: &socket{raw, connectTimeout}, release: context.AfterFunc(ctx, func() { _ = raw.Close() })}
	password, _ := address.Login.Password()
	c.client, err = client.ConnectWithDialer(ctx, "tcp", host, address.Login.Username(), password, "",
		func(context.Context, string, string) (net.Conn, error) { return c.socket, nil },
		func(conn *client.Conn) error {
			if encryption != nil {
				name, _, _ := net.SplitHostPort(host) // it was dialled
				encryption.ServerName = cmp.Or(encryption.ServerName, name)
				conn.SetTLSConfig(encryption)
			}
			for _, capability := range capabilities {
				if err := conn.SetCapability(capability); err != nil {
					return err
				}
			}
			return conn.SetCollation("utf8mb4_general_ci")
		})
	if err != nil {
		c.Close()
		if untrusted := config.Untrusted(err, address.Section+".tls.ca_file and server_name"); untrusted != nil {
			return nil, fmt.Errorf("connect to MySQL at %s: %w", host, untrusted)
		}
		if Code(err) == mysql.ER_ACCESS_DENIED_ERROR {
			return nil, fmt.Errorf("MySQL at %s refused the user %q: check the user and password in %s.url, and %[3]s.tls if the user requires it",
				host, address.Login.Username(), address.Section)
		}
		if Code(err) == 0 {
			return nil, fmt.Errorf("connect to MySQL at %s: %w; check that %s.url has MySQL's port", host, classify(err), address.Section)
		}
		return nil, fmt.Errorf("connect to MySQL at %s: %w", host, classify(err))
	}
	c.socket.patience = queryTimeout
	return c, nil
}

// SetPatience changes how long the connection may stay silent.
func (c *Conn) SetPatience(span time.Duration) (former time.Duration) {
	former, c.socket.patience = c.socket.patience, span
	return former
}

// Close closes the connection, also in the middle of a result.
func (c *Conn) Close() {
	c.release()
	_ = c.socket.Close()
}

// Query runs a statement and returns its rows as text. NULL is empty.
func (c *Conn) Query(sql string) ([][]string, error) {
	result, err := c.client.Execute(sql)
	if err != nil {
		return nil, classify(err)
	}
	defer result.Close()
	return rowsOf(result)
}

func rowsOf(result *mysql.Result) ([][]string, error) {
	if !result.HasResultset() {
		return nil, nil
	}
	rows := make([][]string, len(result.RowDatas))
	for i, data := range result.RowDatas {
		for len(data) > 0 {
			value, _, size, err := mysql.LengthEncodedString(data)
			if err != nil {
				return nil, err
			}
			rows[i], data = append(rows[i], string(value)), data[size:]
		}
	}
	return rows, nil
}

// Exec runs a statement that returns no rows.
func (c *Conn) Exec(sql string) error {
	_, err := c.Query(sql)
	return err
}

// Code returns the number of a MySQL error, or 0 for any other error.
func Code(err error) uint16 {
	if server, ok := errors.AsType[*mysql.MyError](err); ok {
		return server.Code
	}
	return 0
}

var passingCodes = []uint16{
	0, // not from the server, so from the network
	mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED,
	mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_TABLE_DEF_CHANGED, mysql.ER_NEED_REPREPARE,
	mysql.ER_NET_READ_ERROR, mysql.ER_NET_READ_INTERRUPTED, mysql.ER_NET_ERROR_ON_WRITE, mysql.ER_NET_WRITE_INTERRUPTED,
	1927, // connection killed, in MariaDB
	3032, // offline mode
	3169, // session killed
	4031, // idle client disconnected
}

func classify(err error) error {
	if slices.Contains(passingCodes, Code(err)) {
		return service.Passing(err)
	}
	return err
}
