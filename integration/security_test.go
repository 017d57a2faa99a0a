package integration

import (
	"testing"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// Every job here also checks that no service prints a password.
func TestSecurity(t *testing.T) {
	t.Parallel()
	s := startSecureServers(t)
	t.Run("pipeline", s.testPipelines)
	t.Run("untrusted server", s.testUntrustedServers)
	t.Run("no client certificate", s.testMissingCertificates)
	t.Run("wrong password", s.testWrongPasswords)
	if s.checksACLs() {
		t.Run("missing ACL", s.testMissingACLs)
	}
}

func (s *secureServers) testPipelines(t *testing.T) {
	t.Parallel()
	for _, login := range append([]string{byCertificate}, saslMechanisms...) {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			j := s.newJob(t, login)
			if login == byCertificate { // the others verify the address
				j.capture.Source.TLS.ServerName = stack.ServerName
				j.capture.Kafka.TLS.ServerName, j.apply.Kafka.TLS.ServerName = stack.ServerName, stack.ServerName
			}
			j.grant(leastACLs)
			j.useEveryConnection()
		})
	}
}

// useEveryConnection takes a job through a snapshot, the stream, a new table, a resync and the repair of a gap.
func (j secureJob) useEveryConnection() {
	const largeValue = "REPEAT('x', 300000)" // spans many TLS records
	j.exec("CREATE TABLE notes (body LONGTEXT)", "INSERT INTO notes VALUES ("+largeValue+")")
	j.startSynced()
	j.exec("UPDATE items SET name = 'changed' WHERE id < 10", "DELETE FROM items WHERE id = 10",
		"INSERT INTO notes VALUES ("+largeValue+")", "ALTER TABLE items ADD size INT DEFAULT 3")
	j.createItems("later", 5)
	j.settle()

	j.execUnlogged("UPDATE items SET name = 'unlogged' WHERE id = 20")
	j.startResync(j.name + ".items").awaitExit(0)
	j.awaitEqual()
	j.stopAll()

	j.execTarget("DROP TABLE st_items")
	j.exec("DELETE FROM items WHERE id = 1")
	j.startResync("--all").awaitExit(0)
	j.startCapture()
	j.startApply()
	j.settle()
	j.stopAll()
}

// connection is one way from a service to a server.
type connection struct {
	name string
	// start runs the service with spoilt TLS settings for this connection alone.
	start func(j secureJob, spoil func(*tlsConfig)) *service
	// caKey is the setting that a message about the server's certificate must name.
	caKey string
	// uncertified is what the service prints when it has no certificate.
	uncertified string
}

var connections = []connection{
	{"capture to MySQL", func(j secureJob, spoil func(*tlsConfig)) *service {
		spoil(&j.capture.Source.TLS)
		return j.startCapture()
	}, "source.tls.ca_file", "source.tls"},
	{"capture to Kafka", func(j secureJob, spoil func(*tlsConfig)) *service {
		spoil(&j.capture.Kafka.TLS)
		return j.startCapture()
	}, "kafka.tls.ca_file", "remote error: tls"},
	{"apply to Kafka", func(j secureJob, spoil func(*tlsConfig)) *service {
		spoil(&j.apply.Kafka.TLS)
		return j.startApply()
	}, "kafka.tls.ca_file", "remote error: tls"},
	{"apply to PostgreSQL", func(j secureJob, spoil func(*tlsConfig)) *service {
		files := j.identity(stack.SinkUser)
		spoil(&files)
		j.setTargetTLS(files)
		return j.startApply()
	}, "sslrootcert", "valid client certificate"},
}

func (s *secureServers) testUntrustedServers(t *testing.T) {
	t.Parallel()
	stranger, err := stack.NewAuthority()
	must(t, err)
	for _, c := range connections {
		t.Run(c.name+"/wrong CA", func(t *testing.T) {
			t.Parallel()
			j := s.newJob(t, byCertificate)
			refused := c.start(j, func(settings *tlsConfig) { settings.CAFile = j.pemFile(stranger.PEM) })
			refused.awaitExit(1)
			refused.mustPrint("unknown authority", "check "+c.caKey)
		})
		if c.caKey == "sslrootcert" { // PostgreSQL's URL has no name but the host's
			continue
		}
		t.Run(c.name+"/wrong name", func(t *testing.T) {
			t.Parallel()
			const name = "other.millrace.test"
			refused := c.start(s.newJob(t, byCertificate), func(settings *tlsConfig) { settings.ServerName = name })
			refused.awaitExit(1)
			refused.mustPrint(name, "server_name")
		})
	}
}

// This also shows that the pipelines' client certificates are what lets them in.
func (s *secureServers) testMissingCertificates(t *testing.T) {
	t.Parallel()
	for _, c := range connections {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			refused := c.start(s.newJob(t, byCertificate), func(settings *tlsConfig) { settings.CertFile, settings.KeyFile = "", "" })
			// Kafka ends the connection, which a service may take for a passing fault.
			refused.mayExit = true
			refused.awaitOutput(c.uncertified)
		})
	}
}

func (s *secureServers) testWrongPasswords(t *testing.T) {
	t.Parallel()
	const wrong = "n0tThePassw0rd"
	for _, mechanism := range saslMechanisms {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			j := s.newJob(t, mechanism)
			j.capture.Kafka.SASL.Password, j.apply.Kafka.SASL.Password = wrong, wrong
			for _, start := range []func() *service{j.startCapture, j.startApply} {
				refused := start()
				if s.kafka.Fake() != nil { // it hangs up without a reason, as a broker does that restarts
					refused.mayExit = true
					refused.awaitOutput("connect to Kafka")
				} else {
					refused.awaitExit(1)
					refused.mustPrint("SASL_AUTHENTICATION_FAILED", "kafka.sasl")
				}
				refused.mustNotPrint(wrong)
			}
		})
	}
}
