package stack

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// ServerName is in the certificate of every server, beside its loopback address.
const ServerName = "server.millrace.test"

// The files that installCertificate puts into a server's folder.
const (
	authorityFile   = "authority.pem"
	certificateFile = "certificate.pem"
	keyFile         = "key.pem"
)

// Authority is a throw-away certificate authority.
type Authority struct {
	// PEM is its own certificate.
	PEM []byte

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// Identity is a certificate and its key, in PEM form.
type Identity struct{ Certificate, Key []byte }

// NewAuthority makes an authority that nothing trusts yet.
func NewAuthority() (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := certificateFor("Millrace test authority " + rand.Text())
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &Authority{PEM: toPEM("CERTIFICATE", der), certificate: certificate, key: key}, nil
}

// Client issues a client certificate whose common name is user.
func (a *Authority) Client(user string) (Identity, error) {
	template := certificateFor(user)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	return a.issue(template)
}

func (a *Authority) server() (Identity, error) {
	template := certificateFor(ServerName)
	template.DNSNames, template.IPAddresses = []string{ServerName}, []net.IP{net.ParseIP(loopback)}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	return a.issue(template)
}

func (a *Authority) issue(template *x509.Certificate) (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return Identity{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key) // the only form that Kafka reads
	if err != nil {
		return Identity{}, err
	}
	return Identity{Certificate: toPEM("CERTIFICATE", der), Key: toPEM("PRIVATE KEY", keyDER)}, nil
}

func certificateFor(name string) *x509.Certificate {
	const day = 24 * time.Hour
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-day),
		NotAfter:  time.Now().Add(7 * day),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

func toPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// installCertificate gives the server a certificate, and the authority's own to check clients with.
func (s *server) installCertificate(a *Authority) error {
	id, err := a.server()
	if err != nil {
		return err
	}
	return errors.Join(s.write(authorityFile, a.PEM), s.write(certificateFile, id.Certificate), s.write(keyFile, id.Key))
}
