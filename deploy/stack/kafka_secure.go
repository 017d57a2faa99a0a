package stack

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

// secureProperties override the listeners of kafkaProperties. Clients of the plain listener, the broker among them,
// are anonymous and may do anything.
const secureProperties = `listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,SSL://%[3]s,SASL_SSL://%[4]s
advertised.listeners=PLAINTEXT://%[1]s,SSL://%[3]s,SASL_SSL://%[4]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s
ssl.truststore.type=PEM
ssl.truststore.location=%[6]s
ssl.client.auth=required
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required %[7]s;
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
`

var scramMechanisms = []string{"SCRAM-SHA-256", "SCRAM-SHA-512"}

// KafkaSecurity adds the listeners [Kafka.TLSBrokers] and [Kafka.SASLBrokers]. On Apache Kafka, their users may do only
// what ACLs allow, and [Kafka.Brokers] is for the administrator. The embedded broker checks no ACLs, and each of its
// listeners is a cluster of its own.
type KafkaSecurity struct {
	Authority *Authority
	// Passwords are by user, and hold for PLAIN and both kinds of SCRAM. Both consist of letters and digits.
	Passwords map[string]string
}

// secure returns the properties of Apache Kafka's further listeners.
func (k *Kafka) secure(security *KafkaSecurity, controller string) (string, error) {
	id, err := security.Authority.server()
	if err != nil {
		return "", err
	}
	const keystoreFile = "keystore.pem"
	s := k.nodes[0]
	err = errors.Join(s.write(authorityFile, security.Authority.PEM), s.write(keystoreFile, slices.Concat(id.Key, id.Certificate)))
	if err != nil {
		return "", err
	}
	for _, brokers := range []*[]string{&k.TLSBrokers, &k.SASLBrokers} {
		addr, err := FreeAddress()
		if err != nil {
			return "", err
		}
		*brokers = []string{addr}
	}
	var logins []string
	for user, password := range security.Passwords {
		logins = append(logins, fmt.Sprintf("user_%s=%q", user, password))
	}
	return fmt.Sprintf(secureProperties, k.Brokers[0], controller, k.TLSBrokers[0], k.SASLBrokers[0],
		s.path(keystoreFile), s.path(authorityFile), strings.Join(logins, " ")), nil
}

// formatFlags store the SCRAM logins in a new cluster.
func (s *KafkaSecurity) formatFlags() []string {
	var flags []string
	for user, password := range s.Passwords {
		for _, mechanism := range scramMechanisms {
			flags = append(flags, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, user, password))
		}
	}
	return flags
}

// secureFakes starts the embedded broker's further listeners.
func (k *Kafka) secureFakes(security *KafkaSecurity) error {
	id, err := security.Authority.server()
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(id.Certificate, id.Key)
	if err != nil {
		return err
	}
	open := &tls.Config{Certificates: []tls.Certificate{pair}}
	mutual := open.Clone()
	mutual.ClientAuth, mutual.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	mutual.ClientCAs.AddCert(security.Authority.certificate)
	if k.TLSBrokers, err = k.addFake(kfake.TLS(mutual)); err != nil {
		return err
	}
	options := []kfake.Opt{kfake.TLS(open), kfake.EnableSASL()}
	for user, password := range security.Passwords {
		for _, mechanism := range append([]string{"PLAIN"}, scramMechanisms...) {
			options = append(options, kfake.Superuser(mechanism, user, password))
		}
	}
	k.SASLBrokers, err = k.addFake(options...)
	return err
}

func (k *Kafka) addFake(options ...kfake.Opt) (brokers []string, err error) {
	fake, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	if err != nil {
		return nil, err
	}
	k.secured = append(k.secured, fake)
	return fake.ListenAddrs(), nil
}

func (k *Kafka) closeFakes() {
	k.fake.Close()
	for _, fake := range k.secured {
		fake.Close()
	}
}
