package kafka

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

const (
	needsACL   = "grant the ACLs in docs/setup.md"
	needsLogin = "check kafka.sasl"
)

// lasting are the errors that only a person can cure, with the cure if the error does not give it.
var lasting = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed: needsACL, kerr.GroupAuthorizationFailed: needsACL,
	kerr.ClusterAuthorizationFailed: needsACL, kerr.TransactionalIDAuthorizationFailed: needsACL,
	kerr.SaslAuthenticationFailed: needsLogin, kerr.UnsupportedSaslMechanism: needsLogin, kerr.IllegalSaslState: needsLogin,
	kerr.InvalidTransactionTimeout: "set the brokers' transaction.max.timeout.ms to 60000 or more",
	kerr.InvalidSessionTimeout:     "set the brokers' group.min.session.timeout.ms to 10000 or less",
	kerr.InconsistentGroupProtocol: "give all members of a kafka.group one target.consistency, with transaction one list of tables too, and choose a group that no other program uses",
	kerr.UnsupportedVersion:        "", kerr.MessageTooLarge: "", kerr.RecordListTooLarge: "", kerr.InvalidRecord: "",
	kerr.InvalidTopicException: "", kerr.InvalidConfig: "", kerr.PolicyViolation: "",
}

// Classify marks an error of the client as passing, unless a retry cannot cure it.
func Classify(err error) error {
	if untrusted := config.Untrusted(err, "kafka.tls.ca_file and server_name"); untrusted != nil {
		return untrusted
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate") {
		return fmt.Errorf("the broker wants a client certificate that it trusts; check kafka.tls.cert_file: %s", alert.Error())
	}
	code, _ := errors.AsType[*kerr.Error](err)
	switch cure, lasts := lasting[code]; {
	case !lasts:
		return service.Passing(err)
	case cure != "":
		return fmt.Errorf("%w (%s)", err, cure)
	}
	return err
}
