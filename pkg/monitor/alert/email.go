package alert

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Email gets each notice as a plain mail.
type Email struct {
	Server   string     `koanf:"server"`
	Security Security   `koanf:"security"`
	TLS      config.TLS `koanf:"tls"`
	User     string     `koanf:"user"`
	Password string     `koanf:"password"`
	From     string     `koanf:"from"`
	To       []string   `koanf:"to"`
}

// Security is how the connection to a mail server is encrypted.
type Security string

const (
	startTLS    Security = "starttls"
	implicitTLS Security = "tls"
	plainText   Security = "none"
	// implicitPort is where servers expect TLS from the first byte.
	implicitPort = 465
)

// UnmarshalText parses the choice.
func (s *Security) UnmarshalText(text []byte) error {
	return config.Choose(s, text, startTLS, implicitTLS, plainText)
}

func (e Email) given() bool { return !reflect.ValueOf(e).IsZero() }

func (Email) key() string { return "alerts.email" }

func (e Email) validate() error {
	_, unreachable := e.client(context.Background())
	_, unaddressed := e.message()
	return errors.Join(unreachable, unaddressed)
}

// client checks the settings and returns a client. It dials for the library, so that its
// connections end with ctx, also in the middle of a command.
func (e Email) client(ctx context.Context) (*mail.Client, error) {
	host, portText, _ := net.SplitHostPort(e.Server)
	port, err := strconv.ParseUint(portText, 10, 16)
	switch {
	case err != nil || port == 0 || host == "" || strings.ContainsAny(host, "/@ "):
		return nil, errors.New("alerts.email.server must be host:port, such as mail.example.com:587")
	case (e.User == "") != (e.Password == ""):
		return nil, errors.New("alerts.email needs both user and password, or neither")
	case e.Security == plainText && (e.User != "" || e.TLS != config.TLS{}):
		return nil, errors.New("alerts.email.security is none, but a login and tls settings need encryption: choose starttls or tls")
	}
	secure, err := e.TLS.Load("alerts.email.tls")
	if err != nil {
		return nil, err
	}
	secure = cmp.Or(secure, &tls.Config{MinVersion: tls.VersionTLS12})
	secure.ServerName = cmp.Or(secure.ServerName, host)
	implicit := e.Security == implicitTLS || e.Security == "" && port == implicitPort
	dial := func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, e.Server)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		if implicit {
			return tls.Client(conn, secure), nil
		}
		return conn, nil
	}
	options := []mail.Option{mail.WithTLSConfig(secure), mail.WithDialContextFunc(dial), mail.WithTLSPolicy(mail.TLSMandatory), mail.WithoutNoop()}
	if implicit || e.Security == plainText {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if implicit {
		options = append(options, mail.WithSSL())
	}
	if e.User != "" {
		options = append(options, mail.WithUsername(e.User), mail.WithPassword(e.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5))
	}
	return mail.NewClient(host, options...)
}

func (e Email) message() (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if message.From(e.From) != nil {
		return nil, errors.New("alerts.email.from must be an address, such as millrace@example.com")
	}
	if len(e.To) == 0 || message.To(e.To...) != nil {
		return nil, errors.New("alerts.email.to must list addresses, such as [oncall@example.com]")
	}
	return message, nil
}

// each returns a receiver per address, so that one which the server rejects keeps the mail from no other.
func (e Email) each() (all []receiver) {
	for _, address := range e.To {
		e.To = []string{address}
		all = append(all, e)
	}
	return all
}

func (e Email) send(ctx context.Context, n Notice) error {
	client, unreachable := e.client(ctx)
	message, unaddressed := e.message()
	if err := errors.Join(unreachable, unaddressed); err != nil {
		return err
	}
	message.Subject(n.subject())
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, fmt.Sprintf("%s\n\n%s\n\nSince:   %s\nAt:      %s\nSent by: %s\n",
		n.subject(), n.Detail, n.Since.Format(time.RFC3339), n.Time.Format(time.RFC3339), n.Sender))
	err := client.DialAndSendWithContext(ctx, message)
	if err == nil || message.IsDelivered() {
		return nil
	}
	if failed, ok := errors.AsType[*mail.SendError](err); ok && failed.ErrorCode() >= 500 {
		return refusal{err}
	}
	return cmp.Or(config.Untrusted(err, "alerts.email.tls"), fmt.Errorf("%w (check alerts.email.server, security, user and password)", err))
}
