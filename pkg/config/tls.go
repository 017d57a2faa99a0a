package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// TLS holds the settings for an encrypted connection. The server is always verified.
type TLS struct {
	// Enabled is needed only where no other key is given.
	Enabled    bool   `koanf:"enabled"`
	CAFile     string `koanf:"ca_file"`
	CertFile   string `koanf:"cert_file"`
	KeyFile    string `koanf:"key_file"`
	ServerName string `koanf:"server_name"`
}

// Load returns nil if TLS is off. It reads the files each time, so a new connection has a renewed certificate.
func (t TLS) Load(key string) (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	settings := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		text, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, Errorf("%s.ca_file: %w", key, err)
		}
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(text) {
			return nil, Errorf("%s.ca_file: %s holds no certificate in PEM form", key, t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if unread, ok := errors.AsType[*fs.PathError](err); ok {
			err = unread.Err // the path may be the key itself, put there by mistake
		}
		if err != nil {
			return nil, Errorf("%s.cert_file and key_file must name a certificate and its unencrypted key, in PEM form: %w", key, err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

// Untrusted explains an error that comes from a server's certificate. It returns nil for any other.
func Untrusted(err error, keys string) error {
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the server's certificate is not trusted; check %s: %s", keys, failed.Error())
	}
	return nil
}
