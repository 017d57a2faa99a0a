package mysqlconn

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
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
	release func() bool   // stops watching the context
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
		return nil, explainLogin(err, address)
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
