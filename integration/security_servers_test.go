package integration

import (
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// Kafka's users. Each command has its own, so that none gets by on another's ACLs.
const (
	captureUser = "capture"
	applyUser   = "apply"
	resyncUser  = "resync"
)

// byCertificate is the login to Kafka that needs no SASL.
const byCertificate = "certificate"

var saslMechanisms = []string{"plain", "scram-sha-256", "scram-sha-512"}

// secureServers let the services in only over TLS, and the databases only with a client certificate.
type secureServers struct {
	authority *stack.Authority
	passwords map[string]string // of Kafka's users
	source    *source
	target    *stack.Postgres
	kafka     *stack.Kafka
}

func startSecureServers(t *testing.T) *secureServers {
	t.Helper()
	authority, err := stack.NewAuthority()
	must(t, err)
	passwords := map[string]string{captureUser: rand.Text(), applyUser: rand.Text(), resyncUser: rand.Text()}
	servers, err := stack.Start(t.Context(), stack.Options{
		MySQL:    stack.MySQLOptions{Authority: authority},
		Postgres: stack.PostgresOptions{Authority: authority},
		Kafka: stack.KafkaOptions{
			Embedded: stack.EmbeddedFromEnv(false),
			Security: &stack.KafkaSecurity{Authority: authority, Passwords: passwords},
		},
	})
	must(t, stopLater(t, servers, err))
	return &secureServers{
		authority: authority, passwords: passwords,
		source: &source{MySQL: servers.MySQL, name: "secure"}, target: servers.Postgres, kafka: servers.Kafka,
	}
}

// secureJob is a job on secureServers.
type secureJob struct {
	*job
	servers *secureServers
	login   string // byCertificate or a SASL mechanism
}

// newJob returns a job with the tables items and fence, and with all that it needs to connect but ACLs.
func (s *secureServers) newJob(t *testing.T, login string) secureJob {
	t.Helper()
	j := secureJob{job: newJobOn(t, s.source, s.target), servers: s, login: login}
	j.createFence()
	j.createItems("items", 300)

	j.capture.Source.TLS = j.identity(stack.SourceUser)
	j.capture.Kafka.Brokers, j.capture.Kafka.TLS, j.capture.Kafka.SASL = j.kafkaAccess(captureUser)
	j.apply.Kafka.Brokers, j.apply.Kafka.TLS, j.apply.Kafka.SASL = j.kafkaAccess(applyUser)
	j.setTargetTLS(j.identity(stack.SinkUser))
	t.Cleanup(func() {
		for _, service := range j.services {
			for _, password := range s.passwords {
				service.mustNotPrint(password)
			}
		}
	})
	return j
}

func (j secureJob) pemFile(content []byte) string {
	j.t.Helper()
	path := filepath.Join(j.t.TempDir(), "file.pem")
	must(j.t, os.WriteFile(path, content, 0o600))
	return path
}

// identity trusts the servers, and has a new certificate for user.
func (j secureJob) identity(user string) tlsConfig {
	j.t.Helper()
	id, err := j.servers.authority.Client(user)
	must(j.t, err)
	return tlsConfig{CAFile: j.pemFile(j.servers.authority.PEM), CertFile: j.pemFile(id.Certificate), KeyFile: j.pemFile(id.Key)}
}

func (j secureJob) kafkaAccess(user string) (brokers []string, _ tlsConfig, _ saslConfig) {
	j.t.Helper()
	if j.login == byCertificate {
		return j.servers.kafka.TLSBrokers, j.identity(user), saslConfig{}
	}
	return j.servers.kafka.SASLBrokers, tlsConfig{CAFile: j.pemFile(j.servers.authority.PEM)},
		saslConfig{Mechanism: j.login, User: user, Password: j.servers.passwords[user]}
}

func (j secureJob) setTargetTLS(files tlsConfig) {
	j.apply.Target.URL = j.target.SinkURL(j.name) + "?" + url.Values{
		"sslmode": {"verify-full"}, "sslrootcert": {files.CAFile}, "sslcert": {files.CertFile}, "sslkey": {files.KeyFile},
	}.Encode()
}

// startResync runs "capture resync" as resyncUser.
func (j secureJob) startResync(what string) *service {
	j.t.Helper()
	config := j.capture
	config.Kafka.Brokers, config.Kafka.TLS, config.Kafka.SASL = j.kafkaAccess(resyncUser)
	return j.start("capture", "resync", what, "--config", configFile(j.t, yamlOf(j.t, config)))
}
