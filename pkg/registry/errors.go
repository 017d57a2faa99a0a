package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// errNoID means that something else than a registry answered.
var errNoID = errors.New("the answer has no id")

const checkAddress = "check that " + settingsKey + " is the registry's own address"

// explain marks an outage as passing, and adds the cure to a refusal. It keeps only the text of err, because
// every error of an HTTP client is a net.Error, and wrapping one would make the refusal count as passing.
func (c *Client) explain(err error, action, subject string) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	cause := err.Error()
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		cause = fmt.Sprintf("status %d: %s", answer.StatusCode, cause)
	}
	for _, secret := range c.secrets { // a server may repeat what it was sent
		if secret != "" {
			cause = strings.ReplaceAll(cause, secret, "…")
		}
	}
	text := fmt.Sprintf("%s at the schema registry %s: %.1000s", action, c.address, strings.Join(strings.Fields(cause), " "))
	if cure := cureOf(err, subject); cure != "" {
		return fmt.Errorf("%s (%s)", text, cure)
	}
	return service.Passing(errors.New(text))
}

// cureOf is empty for an error that may pass.
func cureOf(err error, subject string) string {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		return cureOfAnswer(answer, subject)
	}
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case config.Untrusted(err, "") != nil:
		return "check " + settingsKey + ".tls.ca_file and server_name"
	case alert != nil && alert.Op == "remote error" && (strings.Contains(alert.Error(), "certificate") || strings.Contains(alert.Error(), "handshake")):
		return "the registry may want a client certificate that it trusts: check " + settingsKey + ".tls.cert_file"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "start the URL with http"
	case service.IsPassing(err):
		return ""
	}
	return checkAddress
}

func cureOfAnswer(answer *sr.ResponseError, subject string) string {
	switch status := answer.StatusCode; {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return ""
	case status == http.StatusUnauthorized, status == http.StatusForbidden: // some registries give a wrong password 403
		return "check the user and password, or the token, of " + settingsKey + ", and let that login read the job's subjects and, for capture, write them"
	case status == http.StatusConflict:
		return fmt.Sprintf(`the table's new shape breaks the subject's compatibility rule: once its consumers are ready, `+
			`send {"compatibility": "NONE"} with PUT to /config/%s, and start capture again`, subject)
	case answer.ErrorCode == sr.ErrOperationNotPermitted.Code:
		return "set the mode of the registry and the subject to READWRITE"
	case answer.ErrorCode == sr.ErrSchemaNotFound.Code:
		return "check that " + settingsKey + " is the registry that the topic's writer uses"
	case status == http.StatusUnprocessableEntity, status == http.StatusRequestEntityTooLarge:
		return "raise the registry's limits, leave columns out with a rule, or choose another kafka.format"
	}
	return checkAddress + ", with the right one of http and https"
}
