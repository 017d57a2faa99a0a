package alert

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/millrace-cdc/millrace/pkg/config"
)

var notice = Notice{ID: "1", Status: Firing, Job: "shop", Service: "apply", Group: "gé\r\nBcc: x@example.com", Rule: "lag > 30s", Detail: "<!channel>"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func next[T any](t *testing.T, from chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return value
}

// certificate returns a server's TLS settings, and those of a client that trusts it.
func certificate(t *testing.T) (*tls.Config, config.TLS) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	path := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return &tls.Config{Certificates: server.TLS.Certificates}, config.TLS{CAFile: path}
}

func TestWebhookRetriesInOrder(t *testing.T) {
	var log strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	var calls atomic.Int32
	arrived := make(chan string, 9)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ ID, Text string }
		switch err := json.NewDecoder(r.Body).Decode(&body); {
		case calls.Add(1) == 1:
			http.Error(w, r.URL.String(), http.StatusBadGateway)
		case calls.Load() == 2:
			panic(http.ErrAbortHandler)
		case body.ID == "2":
			http.Redirect(w, r, "/SECRET/elsewhere", http.StatusFound)
		case err != nil || strings.Contains(body.Text, "<") || r.Header.Get("Authorization") != "Bearer SECRET":
			arrived <- "a bad request: " + body.Text
		default:
			arrived <- body.ID
		}
	}))
	defer server.Close()
	_, trust := certificate(t)
	j := NewJudge(Settings{Webhook: Webhook{URL: server.URL + "/SECRET?key=SECRET", Authorization: "Bearer SECRET", TLS: trust}})
	for _, id := range []string{"1", "2", "3"} {
		n := notice
		n.ID = id
		j.sender.post(n)
	}
	if got := []string{next(t, arrived), next(t, arrived)}; !slices.Equal(got, []string{"1", "3"}) {
		t.Errorf("arrived: %v", got)
	}
	j.Close()
	for text, want := range map[string]bool{"502 Bad Gateway": true, "connection broke": true, "302 Found": true, "SECRET": false} {
		if strings.Contains(log.String(), text) != want {
			t.Errorf("the log has %q: want %v\n%s", text, want, &log)
		}
	}
}

func TestWebhookTakesALoginFromItsURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "p@ss" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	must(t, Webhook{URL: "http://me:p%40ss@" + server.Listener.Addr().String()}.send(t.Context(), notice))
}

func TestWebhookErrorsHideTheURL(t *testing.T) {
	plain, secure, closed := httptest.NewServer(nil), httptest.NewTLSServer(nil), httptest.NewServer(nil)
	defer plain.Close()
	defer secure.Close()
	closed.Close()
	for url, want := range map[string]string{
		closed.URL: "connection refused", secure.URL: "not trusted", plain.URL: "404", "https" + plain.URL[4:]: "http or https",
	} {
		err := Webhook{URL: url + "/SECRET"}.send(t.Context(), notice)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSilentReceiversBlockNothing(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	j := NewJudge(Settings{
		Webhook: Webhook{URL: "http://" + silent.Addr().String()},
		Email:   Email{Server: silent.Addr().String(), From: "a@example.com", To: []string{"b@example.com"}},
	})
	const posted = 3 * maxWaiting
	for i := range posted {
		j.sender.post(Notice{ID: strconv.Itoa(i)})
	}
	if oldest, _ := strconv.Atoi((<-j.sender.outboxes[0].waiting).ID); oldest < posted-maxWaiting {
		t.Errorf("notice %d still waits", oldest)
	}
	closed := make(chan bool)
	go func() { j.Close(); close(closed) }()
	next(t, closed)
}

// mailbox is one session of a mail server.
type mailbox struct {
	needsLogin bool
	mails      chan string
}

func (*mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*mailbox) Reset()                   {}
func (*mailbox) Logout() error            { return nil }

func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if m.needsLogin = user != "user" || password != "SECRET"; m.needsLogin {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (m *mailbox) Mail(string, *smtp.MailOptions) error {
	if m.needsLogin {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (*mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if to == "gone@example.com" {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	return nil
}

func (m *mailbox) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	m.mails <- string(text)
	return err
}

func TestEmail(t *testing.T) {
	secure, trust := certificate(t)
	for name, c := range map[string]struct {
		server Security
		email  Email
		want   string
	}{
		"STARTTLS by default": {startTLS, Email{TLS: trust, User: "user", Password: "SECRET"}, ""},
		"TLS":                 {implicitTLS, Email{Security: implicitTLS, TLS: trust, User: "user", Password: "SECRET"}, ""},
		"plain":               {plainText, Email{Security: plainText}, ""},
		"no downgrade":        {plainText, Email{User: "user", Password: "SECRET"}, "does not support STARTTLS"},
		"untrusted":           {startTLS, Email{User: "user", Password: "SECRET"}, "alerts.email.tls"},
		"wrong password":      {startTLS, Email{TLS: trust, User: "user", Password: "SECRET2"}, "Authentication failed"},
		"unknown recipient":   {plainText, Email{Security: plainText, To: []string{"gone@example.com"}}, "no such user"},
		"one of two unknown":  {plainText, Email{Security: plainText, To: []string{"gone@example.com", "b@example.com"}}, "no such user"},
	} {
		t.Run(name, func(t *testing.T) {
			mails := make(chan string, 2)
			server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailbox{c.server != plainText, mails}, nil }))
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			if server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0); c.server == implicitTLS {
				listener = tls.NewListener(listener, secure)
			} else if c.server == startTLS {
				server.TLSConfig = secure
			}
			go func() { _ = server.Serve(listener) }()
			defer server.Close()

			if c.email.Server, c.email.From = listener.Addr().String(), "Millrace <a@example.com>"; c.email.To == nil {
				c.email.To = []string{"b@example.com"}
			}
			must(t, c.email.validate())
			for _, receiver := range c.email.each() {
				err = errors.Join(err, receiver.send(t.Context(), notice))
			}
			if c.want == "" {
				must(t, err)
			} else if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") ||
				errors.As(err, new(refusal)) != (c.want == "no such user") {
				t.Fatalf("got %v, want %q", err, c.want)
			}
			if c.want == "" || len(c.email.To) > 1 {
				checkMail(t, next(t, mails))
			}
		})
	}
}

func checkMail(t *testing.T, text string) {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(text))
	must(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	must(t, err)
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	must(t, err)
	if subject != `[FIRING] Millrace shop, apply "gé\r\nBcc: x@example.com": lag > 30s` || message.Header.Get("Bcc") != "" || !strings.Contains(string(body), notice.Detail) {
		t.Errorf("got:\n%s", text)
	}
}
