package registry

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace-cdc/millrace/deploy/stack"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const secret = "hunter2"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

type file struct {
	Registry Settings `koanf:"registry"`
}

func (f *file) Validate() error { return f.Registry.Validate("registry") }

func load(t *testing.T, yaml string) (Settings, error) {
	t.Helper()
	var f file
	err := config.Load(write(t, []byte("registry: "+yaml)), &f)
	return f.Registry, err
}

func connect(t *testing.T, format string, args ...any) *Client {
	t.Helper()
	settings, err := load(t, fmt.Sprintf(format, args...))
	check(t, err)
	client, err := New(settings)
	check(t, err)
	return client
}

// wantRefusal checks for a lasting error with a text, and without the secret.
func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || service.IsPassing(err) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

func TestWrongSettings(t *testing.T) {
	for yaml, want := range map[string]string{
		"registry:8081":                                 "is not a URL",
		"ftp://me:hunter2@host":                         "must be a URL",
		"{token: hunter2}":                              "must be a URL",
		"{url: 'http://me:x@host', token: hunter2}":     "keep one",
		"{url: 'http://host', token: Bearer hunter2}":   "without Bearer",
		"{url: 'http://host', tls: {enabled: true}}":    "starts with https",
		"{url: 'https://host', tls: {ca_file: /none/}}": "registry.tls.ca_file",
		"{url: 'https://host', tokens: hunter2}":        "registry.token",
	} {
		_, err := load(t, yaml)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}

func TestSchemasAreRegisteredAndRemembered(t *testing.T) {
	server := srfake.New(srfake.WithAuth("Basic " + base64.StdEncoding.EncodeToString([]byte("me:p@ss/"+secret))))
	defer server.Close()
	t.Setenv("PASSWORD", "p@ss/"+secret)
	address := strings.TrimPrefix(server.URL(), "http://")
	wantRefusal(t, connect(t, "http://me:%s@%s", secret, address).Ping(t.Context()), "check the user and password")

	client := connect(t, "{url: 'http://me:${env:PASSWORD}@%s'}", address)
	check(t, client.Ping(t.Context()))
	_, err := client.Schema(t.Context(), 99)
	wantRefusal(t, err, "the registry that the topic's writer uses")
	for range 2 {
		keyID, valueID, err := client.Register(t.Context(), "a.b", `"int"`, `"long"`)
		check(t, err)
		noID, sameID, err := client.Register(t.Context(), "a.keyless", "", `"long"`)
		check(t, err)
		text, err := client.Schema(t.Context(), keyID)
		if text != `"int"` || err != nil || noID != 0 || sameID != valueID {
			t.Errorf("got the ids %d, %d, %d, %d and the schema %s, %v", keyID, valueID, noID, sameID, text, err)
		}
		if subjects, err := client.api.Subjects(t.Context()); err == nil && fmt.Sprint(subjects) != "[a.b-key a.b-value a.keyless-value]" {
			t.Errorf("the subjects are %v", subjects)
		}
		server.Close() // the second round needs no server
	}
	if err := client.Ping(t.Context()); !service.IsPassing(err) {
		t.Errorf("an outage gave %v", err)
	}
}

func TestAnswersAreExplained(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{409, `{"error_code":409,"message":"TYPE_MISMATCH at /fields/0"}`, `/fields/0 (the table's new shape breaks`},
		{422, `{"error_code":42205,"message":"read-only"}`, "READWRITE"},
		{422, `{"error_code":42201,"message":"Invalid schema"}`, "Invalid schema"},
		{403, "bad token " + secret, "write them"},
		{302, "", "own address"},
		{200, "<html>", "own address"},
		{200, "{}", "own address"},
		{200, strings.Repeat(" ", maxAnswer+1), "too large"},
		{500, `{"error_code":50003,"message":"forwarding failed"}`, ""},
		{429, "", ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		_, _, err := connect(t, "{url: '%s', token: %s}", server.URL, secret).Register(t.Context(), "a", "", `"int"`)
		server.Close()
		if c.want != "" {
			wantRefusal(t, err, c.want)
		} else if !service.IsPassing(err) {
			t.Errorf("status %d gave %v", c.status, err)
		}
	}
}

func TestTLSWithClientCertificateAndToken(t *testing.T) {
	authority, err := stack.NewAuthority()
	check(t, err)
	me, err := authority.Client("me")
	check(t, err)
	server := httptest.NewUnstartedServer(http.StripPrefix("/below", srfake.NewRegistry(srfake.WithAuth("Bearer "+secret)).Handler()))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	server.TLS.ClientCAs.AppendCertsFromPEM(authority.PEM)
	server.StartTLS()
	defer server.Close()
	trust := "ca_file: " + write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	identity := fmt.Sprintf("%s, cert_file: %s, key_file: %s", trust, write(t, me.Certificate), write(t, me.Key))
	ping := func(token, files string) error {
		return connect(t, "{url: '%s/below', token: %s, tls: {%s}}", server.URL, token, files).Ping(t.Context())
	}
	check(t, ping(secret, identity))
	wantRefusal(t, ping("other", identity), "the token")
	wantRefusal(t, ping(secret, "enabled: true"), "tls.ca_file")
	wantRefusal(t, ping(secret, identity+", server_name: other.test"), "server_name")
	// In TLS 1.3 the server's verdict comes after the handshake, and a closed connection can overtake it.
	for attempt := 0; ; attempt++ {
		if err := ping(secret, trust); !service.IsPassing(err) || attempt == 20 {
			wantRefusal(t, err, "tls.cert_file")
			return
		}
	}
}
